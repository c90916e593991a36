package flux

import (
	"encoding/json"

	"github.com/gitopsctl/gitopsctl/sources"
)

type commonMetadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// patchFields are the fields that a Kustomization and a post-renderer share.
type patchFields struct {
	Patches []struct {
		Patch  string               `json:"patch"`
		Target *sources.PatchTarget `json:"target"`
	} `json:"patches"`
	Images []sources.Image `json:"images"`

	// Only the beta versions have these fields.
	StrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	JSON6902       []struct {
		Patch  json.RawMessage      `json:"patch"`
		Target *sources.PatchTarget `json:"target"`
	} `json:"patchesJson6902"`
}

// options lists the patches in the order in which Kustomize applies their kinds.
func (p patchFields) options(isBeta bool) sources.KustomizeOptions {
	if !isBeta {
		p.StrategicMerge, p.JSON6902 = nil, nil
	}
	options := sources.KustomizeOptions{Images: p.Images}
	for _, patch := range p.StrategicMerge {
		options.Patches = append(options.Patches, sources.Patch{Patch: string(patch)})
	}
	for _, patch := range p.Patches {
		options.Patches = append(options.Patches, sources.Patch{Patch: patch.Patch, Target: patch.Target})
	}
	for _, patch := range p.JSON6902 {
		options.Patches = append(options.Patches, sources.Patch{Patch: string(patch.Patch), Target: patch.Target})
	}
	return options
}

func (p patchFields) hasBetaFields() bool { return len(p.StrategicMerge)+len(p.JSON6902) > 0 }
