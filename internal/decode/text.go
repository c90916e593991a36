package decode

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text is like UTF8, and also converts all line ends to LF.
func Text(data []byte) ([]byte, error) {
	text, err := UTF8(data)
	return withLF(text), err
}

// CredentialText is like Text, but keeps bytes that are not valid UTF-8. A password
// may have any bytes, and so may the comments around keys and certificates.
func CredentialText(data []byte) ([]byte, error) {
	text, err := transcode(data)
	return withLF(text), err
}

// UTF8 returns data as UTF-8 with no byte order mark. The data must be UTF-8, or
// UTF-16 with a byte order mark. Any other encoding is an error.
func UTF8(data []byte) ([]byte, error) {
	text, err := transcode(data)
	if !utf8.Valid(text) {
		return nil, &Error{Line: lineAt(text, firstInvalid(text)), Message: "the text is not valid UTF-8; save it as UTF-8"}
	}
	return text, err
}

// transcode drops a byte order mark, and converts UTF-16 to UTF-8.
func transcode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(newTextDecoder(), data)
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return nil, &Error{Message: "the text has zero bytes, so it may be UTF-32, or UTF-16 with no byte order mark; save it as UTF-8"}
	case err != nil:
		return nil, err
	}
	return text, nil
}

func withLF(text []byte) []byte {
	text = replace(text, "\r\n", "\n")
	text = replace(text, "\r", "\n")
	// When files are concatenated, each keeps its byte order mark.
	return replace(text, "\n\uFEFF", "\n")
}

// NewReader decodes a stream that is too large to hold. Unlike UTF8, it leaves
// zero bytes and invalid UTF-8 for the caller's parser to refuse.
func NewReader(input io.Reader) io.Reader { return transform.NewReader(input, newTextDecoder()) }

// textDecoder returns an error where the library would put U+FFFD in place of damaged UTF-16.
type textDecoder struct{ transform.Transformer }

func newTextDecoder() textDecoder { return textDecoder{unicode.BOMOverride(transform.Nop)} }

func (d textDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	// UTF-8 is copied unchanged, so a U+FFFD is an error only if the output differs from the input.
	if replacement := []byte("\uFFFD"); bytes.Contains(dst[:written], replacement) && !bytes.HasSuffix(src[:read], dst[:written]) {
		err = &Error{Message: "the text starts as UTF-16 but is damaged; save it as UTF-8"}
	}
	return written, read, err
}

// replace copies data only if there is something to replace.
func replace(data []byte, old, with string) []byte {
	if !bytes.Contains(data, []byte(old)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(old), []byte(with))
}

func firstInvalid(data []byte) int {
	offset := 0
	for offset < len(data) {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return offset
}

// lineAt returns the line of an offset. It returns 0 for the negative offset of a failed search.
func lineAt(text []byte, offset int) int {
	if offset < 0 {
		return 0
	}
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
