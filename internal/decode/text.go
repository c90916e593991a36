package decode

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// Text returns UTF-8, UTF-16 or UTF-32 text as UTF-8, with no byte order marks
// and with LF line ends. Text that is already so is returned as it is.
func Text(data []byte) ([]byte, error) {
	if wide := wideEncoding(data); wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil || bytes.ContainsRune(data, utf8.RuneError) {
			return nil, &Error{Message: "the text starts as UTF-16 or UTF-32 but is damaged; save it as UTF-8"}
		}
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	data = replace(data, "\r\n", "\n")
	data = replace(data, "\r", "\n")
	// Files that were joined together keep a mark each.
	data = replace(data, "\n"+byteOrderMark, "\n")
	if !utf8.Valid(data) {
		return nil, &Error{Line: lineAt(data, firstInvalid(data)), Message: "the text is not valid UTF-8; save it as UTF-8"}
	}
	return data, nil
}

// wideEncoding goes by the byte order mark, or else by the zeros around a first ASCII character.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	switch head := string(data[:min(4, len(data))]); {
	case head == "\xff\xfe\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case head[:2] == "\xff\xfe", head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case head[:2] == "\xfe\xff", head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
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

// lineAt returns 0 for a negative offset, which is what a failed search gives.
func lineAt(text []byte, offset int) int {
	if offset < 0 {
		return 0
	}
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
