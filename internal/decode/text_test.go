package decode

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func encode(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestOtherEncodingsAreErrors(t *testing.T) {
	const text, zeros = "a: 1\nb: café\n", "may be UTF-32, or UTF-16 with no byte order mark; save it as UTF-8"
	utf16 := encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text)
	for name, c := range map[string]struct{ data, want string }{
		"UTF-16LE with no mark": {encode(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), text), zeros},
		"UTF-16BE with no mark": {encode(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), text), zeros},
		"UTF-32LE":              {encode(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), text), zeros},
		"UTF-32BE":              {encode(t, utf32.UTF32(utf32.BigEndian, utf32.UseBOM), text), zeros},
		"UTF-32 with no mark":   {encode(t, utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), text), zeros},
		"Latin-1":               {encode(t, charmap.ISO8859_1, text), "line 2: the text is not valid UTF-8"},
		"Latin-1 after a mark":  {"\uFEFF" + encode(t, charmap.ISO8859_1, text), "line 2: the text is not valid UTF-8"},
		"UTF-16 cut short":      {utf16[:len(utf16)-1], "starts as UTF-16 but is damaged"},
		"half a surrogate pair": {utf16 + "\x00\xd8a\x00", "starts as UTF-16 but is damaged"},
	} {
		if got, err := Text([]byte(c.data)); got != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %q and %v, want the error %q", name, got, err, c.want)
		}
	}
}

func TestTextIsNotChanged(t *testing.T) {
	long := strings.Repeat("é😀\r\n", 2000)
	for data, want := range map[string]string{
		"": "", "a": "a", "\uFEFF": "", "\xff\xfe": "", "\uFFFD" + long: "\uFFFD" + long, "\uFEFF\uFFFD" + long: "\uFFFD" + long,
		encode(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), long): long,
	} {
		whole, err := UTF8([]byte(data))
		streamed, streamErr := io.ReadAll(NewReader(iotest.HalfReader(strings.NewReader(data))))
		if string(whole) != want || string(streamed) != want || err != nil || streamErr != nil {
			t.Errorf("%.10q gives %.10q, %v; and streamed %.10q, %v", data, whole, err, streamed, streamErr)
		}
	}
}
