package kustomize

import (
	"context"
	"fmt"
	"path"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// BuildAsFlux is Build for the path of a Flux Kustomization, which need not hold a kustomization.
func (b *Builder) BuildAsFlux(ctx context.Context, dir tree.Path, edit Edit) []manifest.Object {
	l := b.newBuild().newLayer(dir.String())
	l.dir = dir
	var err error
	if dir.Holds(FileNames...) {
		err = l.readAsFlux()
	} else {
		l.Resources, err = scanManifests(dir, "")
	}
	if b.Reader.Fail(err) {
		return nil
	}
	l.FixKustomization()
	l.modernize()
	l.stageContent(ctx, edit)
	return l.runSorted(l.finish(), dir)
}

// readAsFlux decodes the kustomization. Flux rewrites that file before the
// build, and so accepts one that is empty or has unknown fields.
func (l *layer) readAsFlux() error {
	file, err := find(l.dir)
	if err != nil {
		return err
	}
	l.file, l.names[l.name], l.paths[l.name] = file.String(), file.String(), file
	data, err := file.Read()
	if err != nil {
		return err
	}
	documents, err := decode.Documents(data)
	if err != nil {
		return decode.InFile(l.file, err)
	}
	if len(documents) == 0 {
		l.Reader.Warn(manifest.Origin{File: l.file}, "the file is empty, so any objects that it listed have left the source")
		return nil
	}
	if len(documents) > 1 {
		l.Reader.Warn(manifest.Origin{File: l.file, Line: documents[1].Line}, "Flux reads only the first document of a kustomization")
	}
	l.indexFile(data)
	encoded, err := encode(documents[0].Value)
	if err == nil {
		err = yaml.Unmarshal(encoded, &l.Kustomization)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.file, err)
	}
	if err := new(types.Kustomization).Unmarshal(encoded); err != nil {
		if field := unknownField.FindStringSubmatch(err.Error()); field != nil {
			l.Reader.Warn(l.originOfValue(field[1]), "a kustomization has no field %q here, and Flux ignores it; check the spelling and the indentation", field[1])
		}
	}
	// Flux sets this so that Kustomize does not refuse the file as empty.
	if len(l.Resources) == 0 {
		l.BuildMetadata = []string{types.OriginAnnotations}
	}
	return nil
}

// scanManifests lists the resources of the kustomization that Flux writes for a directory
// with none: each YAML file below it, and each directory that has a kustomization of its own.
func scanManifests(dir tree.Path, prefix string) (resources []string, _ error) {
	entries, err := dir.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := "./" + path.Join(prefix, entry.Name)
		if entry.IsLink() || !entry.IsDir() {
			if extension := path.Ext(name); extension == ".yaml" || extension == ".yml" {
				resources = append(resources, name)
			}
			continue
		}
		below, err := entry.Path()
		found := []string{name}
		if err == nil && !below.Holds(FileNames...) {
			found, err = scanManifests(below, name)
		}
		if err != nil {
			return nil, err
		}
		resources = append(resources, found...)
	}
	return resources, nil
}
