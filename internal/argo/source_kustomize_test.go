package argo

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/sources"
)

func TestParseImage(t *testing.T) {
	for text, want := range map[string]sources.Image{
		"web:2":                           {Name: "web", NewTag: "2"},
		"host:5000/web":                   {Name: "host:5000/web"},
		"web@sha256:aa":                   {Name: "web", Digest: "sha256:aa"},
		"web=host:5000/other:2@sha256:aa": {Name: "web", NewName: "host:5000/other", NewTag: "2", Digest: "sha256:aa"},
		"web=other":                       {Name: "web", NewName: "other"},
	} {
		if got := parseImage(text); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}
