package gitrepo

import "github.com/gitopsctl/gitopsctl/internal/decode"

// plainText undoes what an editor does to a key file. What is not text is left for its reader to refuse.
func plainText(data []byte) []byte {
	if text, err := decode.Text(data); err == nil {
		return text
	}
	return data
}
