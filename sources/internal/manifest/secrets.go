package manifest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops"
)

func (o Object) staysEncrypted() bool {
	return sops.IsForCluster(nested.Text(o.Content, "kind"), o.Annotation(sops.DecryptAnnotation))
}

// openSecret decrypts the values of a Secret that are whole encrypted files, as Flux does.
func (r *Reader) openSecret(o Object) {
	if !IsSecret(o.Content) {
		return
	}
	r.RecordSecret(o.Content)
	data := nested.Map(o.Content, "data")
	for _, key := range slices.Sorted(maps.Keys(data)) {
		content, _ := base64.StdEncoding.DecodeString(nested.Text(data, key))
		if !sops.MayBeEncrypted(content) || o.staysEncrypted() {
			continue
		}
		if content, err := r.File(key, content); err != nil {
			r.Fail(o.Origin.Errorf("%s: data.%s: %w", o.ID(), key, err))
		} else {
			data[key] = base64.StdEncoding.EncodeToString(content)
		}
	}
}

// Scrubber returns a scrubber for the secret values read so far. Use it on errors from libraries that quote their input.
func (r *Reader) Scrubber() *redact.Scrubber {
	scrubber := &redact.Scrubber{}
	for _, secret := range r.secrets {
		scrubber.AddObject(secret)
	}
	for _, value := range r.Secrets {
		scrubber.Add(value)
	}
	return scrubber
}

// MarkSecret records each scalar below value as secret. In the pass that traces
// secrets, it also replaces each scalar with a different value.
func (r *Reader) MarkSecret(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			typed[key] = r.MarkSecret(typed[key])
		}
	case []any:
		for i, item := range typed {
			typed[i] = r.MarkSecret(item)
		}
	case string:
		return r.Secret(typed)
	case bool:
		return r.Boolean(typed)
	case int64, float64:
		if r.Secret(fmt.Sprint(typed)); r.Disguise {
			return differentValue(typed)
		}
	}
	return value
}

func differentValue(number any) any {
	if whole, isWhole := number.(int64); isWhole {
		return whole ^ 1
	}
	return number.(float64) + 1
}

// AnyText reports whether a string below value passes the test.
func AnyText(value any, test func(string) bool) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if AnyText(item, test) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return AnyText(item, test) })
	case string:
		return test(value)
	}
	return false
}

// RecordSecret notes the values of a Secret, or of a patch to one, for the Scrubber.
func (r *Reader) RecordSecret(secret map[string]any) { r.secrets = append(r.secrets, secret) }
