package sources

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops"
	"github.com/gitopsctl/gitopsctl/sources/internal/web"
)

// chartValues are the values of HelmOptions, merged.
type chartValues struct {
	given map[string]any
	// defaults replace the chart's values.yaml, unless they are empty.
	defaults map[string]any
	// incomplete is set if a whole document is not known.
	incomplete bool
}

func (p *pass) readChartValues(ctx context.Context, open fileOpener) chartValues {
	var values chartValues
	var inline map[string]any
	entries := p.valuesWithContent(ctx, open)
	for _, entry := range entries {
		switch entry.Layer {
		case ChartDefaults:
			values.defaults = helm.MergeValues(values.defaults, p.readValuesDocument(entry))
		case FluxInline:
			inline = helm.MergeValues(inline, p.readValuesDocument(entry))
		case InOrder:
		}
	}
	// Overlay shares maps with inline, so setting a key may change inline too. In Flux,
	// that is what decides whether a targetPath or spec.values wins.
	for _, entry := range entries {
		switch {
		case entry.Key != "":
			values.given = helm.Overlay(values.given, inline)
			p.setValue(values.given, entry)
		case entry.Layer == InOrder:
			values.given = helm.Overlay(values.given, p.readValuesDocument(entry))
		}
	}
	values.given = helm.Overlay(values.given, inline)
	values.incomplete = slices.ContainsFunc(entries, HelmValues.isUnknownDocument)
	p.Fail(helm.SetValues(values.given, p.options.Helm.Set))
	return values
}

// valuesWithContent returns ValuesFiles and Values as one list, with the files read.
func (p *pass) valuesWithContent(ctx context.Context, open fileOpener) []HelmValues {
	var files, entries []HelmValues
	for _, name := range p.options.Helm.ValuesFiles {
		files = append(files, HelmValues{File: name})
	}
	for _, entry := range slices.Concat(files, p.options.Helm.Values) {
		entry.Name = cmp.Or(entry.Name, "values")
		if entry.File != "" {
			var err error
			if strings.Contains(entry.File, "://") {
				entry.Name = web.Shown(entry.File)
				entry.Content, err = p.remotes.File(ctx, entry.File)
			} else {
				entry.Name, entry.Content, err = open(entry.File)
			}
			if err != nil {
				if !entry.Optional || !errors.Is(err, fs.ErrNotExist) {
					p.Fail(fmt.Errorf("the values file %s: %w", web.Shown(entry.File), err))
				}
				continue
			}
			entry.Syntax = SetLiteral
		}
		entries = append(entries, entry)
	}
	return entries
}

// isUnknownDocument reports whether a document is a placeholder, with no key of its own.
func (v HelmValues) isUnknownDocument() bool {
	return v.Key == "" && !bytes.ContainsAny(v.Content, ":#") && placeholder.In(string(v.Content))
}

func (p *pass) readValuesDocument(entry HelmValues) map[string]any {
	if entry.isUnknownDocument() {
		// Any value may switch an object on or off.
		p.Unidentified = append(p.Unidentified, manifest.Origin{File: entry.Name})
		return nil
	}
	document := helm.ReadValues(p.Reader, entry.Name, entry.Content)
	// Decrypted values are marked already. Marking them twice would flip their booleans back.
	switch {
	case sops.MayBeEncrypted(entry.Content):
	case entry.Secret:
		p.MarkSecret(document)
	case len(p.options.SecretTexts) > 0:
		return fieldpath.Rewrite(document, func(_ string, scalar any) any {
			if slices.Contains(p.options.SecretTexts, fmt.Sprint(scalar)) {
				return p.MarkSecret(scalar)
			}
			return scalar
		})
	}
	return document
}

func (p *pass) setValue(values map[string]any, entry HelmValues) {
	set, text := helm.SetTyped, string(entry.Content)
	switch entry.Syntax {
	case SetString:
		set = helm.SetString
	case SetLiteral:
		set = helm.SetLiteral
	case Set:
	}
	if entry.Secret || slices.Contains(p.options.SecretTexts, text) {
		// The syntax may split the text or drop its backslashes, and an error may quote any of the pieces.
		pieces := map[string]any{}
		if set(pieces, "key", text) == nil {
			p.MarkSecret(pieces)
		}
		text = p.Secret(text)
	}
	if err := set(values, entry.Key, text); err != nil {
		p.Fail(fmt.Errorf("%s: %w", entry.Name, err))
	}
}
