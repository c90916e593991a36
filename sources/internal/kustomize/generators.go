package kustomize

import (
	"bufio"
	"context"
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

func (l *layer) stageGenerators(ctx context.Context) {
	for i := range l.ConfigMapGenerator {
		args := &l.ConfigMapGenerator[i].GeneratorArgs
		l.generator(ctx, args, l.originOfValue(args.Name, "configMapGenerator"), false)
	}
	for i := range l.SecretGenerator {
		args := &l.SecretGenerator[i].GeneratorArgs
		l.generator(ctx, args, l.originOfValue(args.Name, "secretGenerator"), true)
	}
}

func (l *layer) generator(ctx context.Context, args *types.GeneratorArgs, origin manifest.Origin, secret bool) {
	if args.Options == nil {
		args.Options = &types.GeneratorOptions{}
	}
	if args.Options.Annotations == nil {
		args.Options.Annotations = map[string]string{}
	}
	args.Options.Annotations[originAnnotation] = l.markOrigin(origin)
	l.hasSecret = l.hasSecret || secret

	for i, literal := range args.LiteralSources {
		key, value, ok := strings.Cut(literal, "=")
		if !ok || key == "" {
			l.Reader.Fail(l.originOfValue(literal).Errorf("a literal must be KEY=VALUE"))
		}
		args.LiteralSources[i] = key + "=" + l.generated(value, secret)
	}
	for i, entry := range args.FileSources {
		if key, file := l.dataFile(ctx, entry); file != nil {
			args.FileSources[i] = key + "=" + l.stageFile(file.name, []byte(l.generated(string(file.data), secret)))
		}
	}
	if args.EnvSource != "" {
		args.EnvSources, args.EnvSource = append(args.EnvSources, args.EnvSource), ""
	}
	for i, entry := range args.EnvSources {
		var lines strings.Builder
		for _, pair := range l.envFile(ctx, entry) {
			lines.WriteString(pair.Key + "=" + l.generated(pair.Value, secret) + "\n")
		}
		args.EnvSources[i] = l.stageFile(entry, []byte(lines.String()))
	}
}

// generated returns the value to use in a generator. A Secret's value is recorded, and is replaced in the pass that traces secrets.
func (l *layer) generated(value string, secret bool) string {
	if !secret {
		return value
	}
	if l.Reader.Disguise {
		return l.Reader.Secret(value)
	}
	l.Reader.RecordSecret(map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"": value}})
	return value
}

// dataFile reads and decrypts an entry that is FILE or KEY=FILE. Its bytes are data, and are not recoded.
func (l *layer) dataFile(ctx context.Context, entry string) (key string, file *content) {
	key, location, hasKey := strings.Cut(entry, "=")
	if !hasKey {
		key, location = path.Base(entry), entry
	}
	if line, ok := l.lines[" "+entry]; ok && hasKey {
		l.lines[" "+location] = line
	}
	if file = l.load(ctx, location); file == nil || !l.Reader.CountBytes(len(file.data)) {
		return "", nil
	}
	data, err := l.Reader.File(key, file.data)
	if err != nil {
		l.Reader.Fail(decode.InFile(file.name, err))
		return "", nil
	}
	return key, &content{name: file.name, data: data}
}

// envFile reads and decrypts lines of KEY=VALUE.
func (l *layer) envFile(ctx context.Context, entry string) []types.Pair {
	_, file := l.dataFile(ctx, ".env="+entry)
	if file == nil {
		return nil
	}
	text, err := decode.Text(file.data)
	if err != nil {
		l.Reader.Fail(decode.InFile(file.name, err))
	}
	var pairs []types.Pair
	for i, line := range strings.Split(string(text), "\n") {
		if len(line) >= bufio.MaxScanTokenSize-1 {
			// Kustomize would drop this line and all after it, with no error.
			l.Reader.Fail(fmt.Errorf(`%s:%d: the line is longer than the limit of 64 KiB; put the value under "files"`, file.name, i+1))
		}
		if key, value, _ := strings.Cut(strings.TrimLeft(line, " \t"), "="); key != "" && key[0] != '#' {
			pairs = append(pairs, types.Pair{Key: key, Value: value})
		}
	}
	return pairs
}
