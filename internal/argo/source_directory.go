package argo

import (
	"reflect"

	"github.com/gitopsctl/gitopsctl/sources"
)

type directorySpec struct {
	Recurse                bool                   `json:"recurse"`
	Include                string                 `json:"include"`
	Exclude                string                 `json:"exclude"`
	DisableExtensionFilter bool                   `json:"disableExtensionFilter"`
	Jsonnet                sources.JsonnetOptions `json:"jsonnet"`
}

// isSet is false for options such as "recurse: false", which Argo CD drops before it chooses a tool.
func (d *directorySpec) isSet() bool { return d != nil && !reflect.ValueOf(*d).IsZero() }

func (s *source) setDirectoryOptions(options *sources.ArgoOptions) {
	d := s.Directory
	if d == nil {
		return
	}
	options.Recurse, options.Include, options.Exclude = d.Recurse, d.Include, d.Exclude
	options.AnyExtension, options.Jsonnet = d.DisableExtensionFilter, d.Jsonnet
	for _, variables := range [][]sources.JsonnetVariable{d.Jsonnet.TLAs, d.Jsonnet.ExtVars} {
		for i := range variables {
			variables[i].Value = s.expand(variables[i].Value)
		}
	}
}
