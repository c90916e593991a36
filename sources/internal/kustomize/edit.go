package kustomize

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// Keep is the value that leaves a field of an Edit's image as the kustomization has it.
const Keep = "*"

// Edit changes the outermost kustomization of a build, as Flux and Argo CD do before they build it.
type Edit struct {
	// Namespace, NamePrefix, NameSuffix and BuildMetadata replace the kustomization's own, if they are set.
	Namespace, NamePrefix, NameSuffix string
	BuildMetadata                     []string
	// Images and Replicas replace the entries of the same name.
	Images   []types.Image
	Replicas []types.Replica

	// The rest are added to the kustomization's own.
	Patches                 []types.Patch
	Components              []string
	IgnoreMissingComponents bool
	Labels                  types.Label
	Annotations             map[string]string
}

// Transform returns objects as a kustomization with just the edit's fields would leave them.
// Messages call that kustomization shownAs.
func (b *Builder) Transform(ctx context.Context, shownAs string, objects []manifest.Object, edit Edit) []manifest.Object {
	if len(objects) == 0 || reflect.DeepEqual(edit, Edit{}) {
		return objects
	}
	l := b.newBuild().newLayer(shownAs)
	l.dir = tree.InMemory(nil, "")
	l.FixKustomization()
	staged := l.stageObjects(shownAs, objects)
	l.stageContent(ctx, edit)
	l.Resources = []string{staged}
	return l.run(l.finish(), l.dir)
}

func (l *layer) apply(edit Edit) {
	for field, value := range map[*string]string{&l.Namespace: edit.Namespace, &l.NamePrefix: edit.NamePrefix, &l.NameSuffix: edit.NameSuffix} {
		if value != "" {
			*field = value
		}
	}
	if len(edit.BuildMetadata) > 0 {
		l.BuildMetadata = edit.BuildMetadata
	}
	for _, image := range edit.Images {
		l.setImage(image)
	}
	for _, replica := range edit.Replicas {
		l.Replicas = append(slices.DeleteFunc(l.Replicas, func(own types.Replica) bool { return own.Name == replica.Name }), replica)
	}
	l.Patches = append(l.Patches, edit.Patches...)
	for _, component := range edit.Components {
		if _, err := l.dir.Join(component); !edit.IgnoreMissingComponents || !errors.Is(err, fs.ErrNotExist) {
			l.Components = append(l.Components, component)
		}
	}
	if len(edit.Labels.Pairs) > 0 {
		l.Labels = append(l.Labels, edit.Labels)
	}
	if len(edit.Annotations) > 0 {
		annotations := map[string]string{}
		maps.Copy(annotations, l.CommonAnnotations)
		maps.Copy(annotations, edit.Annotations)
		l.CommonAnnotations = annotations
	}
}

func (l *layer) setImage(image types.Image) {
	at := slices.IndexFunc(l.Images, func(own types.Image) bool { return own.Name == image.Name })
	if at < 0 {
		at, l.Images = len(l.Images), append(l.Images, types.Image{Name: image.Name})
	}
	own := &l.Images[at]
	for field, value := range map[*string]string{&own.NewName: image.NewName, &own.NewTag: image.NewTag, &own.Digest: image.Digest} {
		if value != Keep {
			*field = value
		}
	}
}
