package openshift

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
)

const pullSecretKey = ".dockerconfigjson"

func isPullSecret(s rule.Secret) bool { return s.Is(configNamespace, "pull-secret") }

func (p *platform) pullSecret(ctx context.Context, s rule.Secret) trigger {
	t := trigger{targets: p.inAllPools(difference{part: partFile, name: pullSecretFile}), credential: &drain.Credential{}}
	if s.Indirect() {
		t.remark = s.Caveat()
		t.notes = []string{s.Object.String() + ": " + t.remark}
		return t
	}
	c := p.world.WithLiveFields(ctx, s.Change)
	if c.Uncompared(fieldpath.Key("data", pullSecretKey), "stringData") {
		t.remark = "its content could not be compared, so it is taken to have changed"
		return t
	}
	was, wasRead := dockerConfig(c.Old)
	is, isRead := dockerConfig(c.New)
	switch {
	case bytes.Equal(was, is):
		return trigger{}
	case wasRead && isRead:
		t.credential.Registries = droppedCredentials(was, is)
	}
	return t
}

// dockerConfig returns a pull secret's JSON as nodes get it, without white
// space. If that cannot be read, it returns the value as it stands.
func dockerConfig(secret rule.Object) (config []byte, read bool) {
	encoded, _ := secret.Map("data")[pullSecretKey].(string)
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	var compact bytes.Buffer
	if err != nil || json.Compact(&compact, decoded) != nil {
		return []byte(encoded), false
	}
	return compact.Bytes(), true
}

// droppedCredentials returns the registries whose old credential the new config
// no longer has, or nil if that cannot be told.
func droppedCredentials(was, is []byte) []string {
	var before, after struct{ Auths map[string]rule.Object }
	if json.Unmarshal(was, &before) != nil || json.Unmarshal(is, &after) != nil {
		return nil
	}
	dropped := []string{}
	for _, name := range slices.Sorted(maps.Keys(before.Auths)) {
		entry := rule.Change{Old: before.Auths[name], New: after.Auths[name]}
		if entry.Touches("auth", "username", "password", "identitytoken") {
			dropped = append(dropped, registryName(name))
		}
	}
	return dropped
}

// registryName turns a key such as https://index.docker.io/v1/ into the name that images use.
func registryName(key string) string {
	if _, rest, hasScheme := strings.Cut(key, "://"); hasScheme {
		key, _, _ = strings.Cut(rest, "/")
	}
	if key == "index.docker.io" {
		return "docker.io"
	}
	return strings.TrimSuffix(key, "/")
}
