package sources_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/sources"
)

// password is in most of the files that testdata/sops/encrypt.sh made with the stock sops.
const password = "correct-horse"

var noKey = sources.Options{NoDecrypt: true}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "sops", name))
	check(t, err)
	return string(data)
}

func withKeys(t testing.TB, names ...string) sources.Options {
	options := sources.Options{DecryptionKeys: map[string][]byte{}}
	for _, name := range names {
		options.DecryptionKeys[name] = []byte(fixture(t, name))
	}
	return options
}

func ksops(kustomization, config string, more files) files {
	more["kustomization.yaml"] = "generators: [ksops.yaml]\n" + kustomization
	more["ksops.yaml"] = "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: secrets}\n" + config
	return more
}

func TestDecryptsWhatSOPSWrote(t *testing.T) {
	const want = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db"},"stringData":{"answer":"yes","password":"correct-horse"}}`
	for _, name := range []string{"age.yaml", "age.json", "pgp.yaml", "everything.yaml", "name.yaml", "partial-mac.yaml", "two-groups.yaml"} {
		for _, saved := range []string{fixture(t, name), "\uFEFF" + strings.ReplaceAll(fixture(t, name), "\n", "\r\n")} {
			secret := render(t, files{name: saved}.write(t), withKeys(t, "test.agekey", "test.asc")).Objects[0]
			if got := asJSON(secret.Manifest.Object); got != want || len(secret.UnknownPaths) > 0 {
				t.Errorf("%s gives %s, with unknown paths %v", name, got, secret.UnknownPaths)
			}
		}
	}
}

func TestDecryptedValuesKeepTheirTypesAndAreSecret(t *testing.T) {
	joined := fixture(t, "types.yaml") + "---\n" + configMap("clear") + "---\n" + fixture(t, "age.yaml")
	revision := render(t, files{"all.yaml": joined}.write(t), withKeys(t, "test.agekey"))
	wantList(t, "names", names(revision), "first", "second", "clear", "db")
	first := revision.Objects[0]
	wantFields(t, first, map[string]any{"spec.count": 8080, "spec.ratio": 1.5, "spec.enabled": true, "spec.hosts[0]": "one.example.com"})
	wantList(t, "first", first.SecretPaths, "spec.count", "spec.enabled", "spec.hosts[0]", "spec.ratio")
	wantList(t, "second", revision.Objects[1].SecretPaths, "spec.token")
	wantList(t, "clear", revision.Objects[2].SecretPaths)
}

func TestAChangedFileIsRefused(t *testing.T) {
	original := fixture(t, "age.yaml")
	for want, changed := range map[string]string{
		"s.yaml:1: the file's MAC does not match":  strings.Replace(original, "name: db", "name: other", 1),
		"MAC does not match":                       regexp.MustCompile(`(?m)^ +answer: .*\n`).ReplaceAllString(original, ""),
		"s.yaml:7: the encrypted value is damaged": strings.Replace(original, "password:", "username:", 1),
		"restore it, or mend it":                   regexp.MustCompile(`(?m)^ +mac: .*\n`).ReplaceAllString(original, ""),
		"cannot have a YAML alias":                 strings.Replace(original, "name: db", "name: &a db\n    namespace: *a", 1),
		"but not the sops field":                   original[:strings.Index(original, "sops:")],
	} {
		if text := wantError(t, files{"s.yaml": changed}.write(t), withKeys(t, "test.agekey"), want); strings.Contains(text, password) {
			t.Errorf("the error quotes the value: %s", text)
		}
	}
}

func TestWithNoKeyContentIsUnknown(t *testing.T) {
	digests := map[string]bool{}
	for _, name := range []string{"age.yaml", "age.yaml", "pgp.yaml"} {
		revision := render(t, files{"s.yaml": fixture(t, name)}.write(t), noKey)
		secret := revision.Objects[0]
		wantList(t, "unknown paths", secret.UnknownPaths, "stringData.answer", "stringData.password")
		if all := asJSON(revision); strings.Contains(all, "ENC[") || strings.Contains(all, "sops") || len(revision.Unidentified) > 0 {
			t.Errorf("got %s", all)
		}
		digests[secret.Ciphertext] = true
	}
	if len(digests) != 2 {
		t.Errorf("two ciphertexts have the digests %v", digests)
	}
	halfKeyed := render(t, files{"s.yaml": fixture(t, "two-groups.yaml"), "w.yaml": fixture(t, "types.yaml")}.write(t), withKeys(t, "test.agekey"))
	wantList(t, "with one key of two", object(t, halfKeyed, "Secret").UnknownPaths, "stringData.answer", "stringData.password")
	wantList(t, "with its key", object(t, halfKeyed, "Widget").UnknownPaths)
}

func TestWithNoKeyAnEncryptedBehaviorIsUnidentified(t *testing.T) {
	encrypted := fixture(t, "age.yaml")
	ciphertext := regexp.MustCompile(`ENC\[.*\]`).FindString(encrypted)
	for annotation, base := range map[string]string{"behavior": "{apiVersion: v1, kind: Secret, metadata: {name: db}}", "needs-hash": ""} {
		annotated := strings.Replace(encrypted, "name: db", "name: db\n    annotations:\n        kustomize.config.k8s.io/"+annotation+": "+ciphertext, 1)
		revision := render(t, ksops("resources: [base.yaml]", "files: [s.yaml]", files{"base.yaml": base, "s.yaml": annotated}).write(t), noKey)
		wantObjects(t, revision, "db s.yaml:1")
		wantList(t, "unknown paths", revision.Objects[0].UnknownPaths, "stringData.answer", "stringData.password")
		if len(revision.Unidentified) != 1 {
			t.Errorf("%s: unidentified are %v", annotation, revision.Unidentified)
		}
	}
}

func TestWithNoKeyAnEncryptedNameIsUnidentified(t *testing.T) {
	for _, name := range []string{"name.yaml", "everything.yaml"} {
		dir := ksops("patches: [{path: p.yaml}]", "files: [s.yaml]", files{
			"s.yaml": fixture(t, name), "p.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db, labels: {patched: 'true'}}}",
		}).write(t)
		if revision := render(t, dir, noKey); len(revision.Unidentified) != 1 || revision.Unidentified[0].String() != "s.yaml:1" {
			t.Errorf("%s: unidentified are %v", name, revision.Unidentified)
		}
		wantFields(t, render(t, dir, withKeys(t, "test.agekey")).Objects[0], map[string]any{"metadata.name": "db", "metadata.labels.patched": "true"})
	}
}

func TestKSOPSValuesAreFollowedThroughKustomize(t *testing.T) {
	dir := ksops("namespace: shop\nnamePrefix: p-\nresources: [web.yaml]"+copyPassword, "files: [./db.yaml]",
		files{"web.yaml": deployment, "db.yaml": fixture(t, "age.yaml")}).write(t)
	opened := render(t, dir, withKeys(t, "test.agekey"))
	wantObjects(t, opened, "p-db db.yaml:1", "p-web web.yaml:1")
	web := object(t, opened, "Deployment")
	wantFields(t, web, map[string]any{containerPath + ".env[0].value": "db://user:" + password + ":5432", containerPath + ".envFrom[0].secretRef.name": "p-db"})
	wantList(t, "secret paths", web.SecretPaths, containerPath+".env[0].value")
	wantList(t, "unknown paths", object(t, render(t, dir, noKey), "Deployment").UnknownPaths, containerPath+".env[0].value")
}

func TestKSOPSReplacesAndMerges(t *testing.T) {
	dir := ksops("resources: [base]", "files: [replace.yaml, merge.yaml]", files{
		"base/kustomization.yaml": "resources: [m.yaml]",
		"base/m.yaml": "{apiVersion: user.openshift.io/v1, kind: Group, metadata: {name: admins, labels: {from: base}}, users: [a, b], extra: gone}\n---\n" +
			configMap("settings") + "data: {kept: base, token: base}",
		"replace.yaml": fixture(t, "replace.yaml"), "merge.yaml": fixture(t, "merge.yaml"),
	}).write(t)
	opened := render(t, dir, withKeys(t, "test.agekey"))
	const want = `{"apiVersion":"user.openshift.io/v1","kind":"Group","metadata":{"labels":{"from":"base"},"name":"admins"},"users":["first-admin"]}`
	if got := asJSON(object(t, opened, "Group").Manifest.Object); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	generated := render(t, files{"kustomization.yaml": "configMapGenerator: [{name: settings, literals: [kept=base, token=" + password + "]}]"}.write(t), defaults)
	settings := object(t, opened, "ConfigMap")
	if got, want := asJSON(settings.Manifest.Object), asJSON(generated.Objects[0].Manifest.Object); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	wantList(t, "secret paths", settings.SecretPaths, "data.token")

	locked := render(t, dir, noKey)
	wantList(t, "the group", object(t, locked, "Group").UnknownPaths, "users[0]")
	wantList(t, "the hashed ConfigMap", object(t, locked, "ConfigMap").UnknownPaths, "data.token", "metadata.name")
	if len(locked.Unidentified) != 1 {
		t.Errorf("unidentified are %v", locked.Unidentified)
	}
	wantError(t, ksops("", "files: [replace.yaml]", files{"replace.yaml": fixture(t, "replace.yaml")}).write(t), noKey, "no single resource is the Group admins")
}

func TestEncryptedFilesInGenerators(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	const entries = "envs: [app.env], files: [token.txt, config.yaml=values.yaml]"
	f := files{"web.yaml": deployment, "app.env": fixture(t, "app.env"), "token.txt": fixture(t, "token.txt"), "values.yaml": fixture(t, "values.yaml")}
	f["kustomization.yaml"] = "resources: [web.yaml]\nsecretGenerator: [{name: db, " + entries + "}]"
	dir := f.write(t)
	opened := render(t, dir, withKeys(t, "test.agekey"))
	wantFields(t, object(t, opened, "Secret"), map[string]any{
		"data.PASSWORD": encode(password), `data["token.txt"]`: encode(password + "\n"), `data["config.yaml"]`: encode("password: correct-horse\nport: 5432\n"),
	})
	wantList(t, "a hashed name is no secret", object(t, opened, "Deployment").SecretPaths)
	wantList(t, "but it is unknown", object(t, render(t, dir, noKey), "Deployment").UnknownPaths, containerPath+".envFrom[0].secretRef.name")

	made := render(t, ksops("", "secretFrom: [{metadata: {name: db}, type: Opaque, "+entries+"}]", f).write(t), withKeys(t, "test.agekey"))
	wantFields(t, made.Objects[0], map[string]any{"type": "Opaque", "stringData.PASSWORD": password, `stringData["token.txt"]`: password + "\n"})

	inSecret := files{"s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {token: " + encode(f["token.txt"]) + "}}"}.write(t)
	wantFields(t, render(t, inSecret, withKeys(t, "test.agekey")).Objects[0], map[string]any{"data.token": encode(password + "\n")})
	wantList(t, "a file in a Secret", render(t, inSecret, noKey).Objects[0].UnknownPaths, "data.token")
}

func TestAGeneratorsFileThatWasEditedIsNeverUsedAsItIs(t *testing.T) {
	generated := func(name, content string) string {
		return files{"kustomization.yaml": "secretGenerator: [{name: db, files: [" + name + "]}]", name: content}.write(t)
	}
	dotenv, keyed := fixture(t, "app.env"), withKeys(t, "test.agekey")
	for _, options := range []sources.Options{keyed, noKey} {
		wantError(t, generated("a.env", regexp.MustCompile(`=(.*)`).ReplaceAllString(dotenv, `="$1"`)), options, "a.env: the encrypted file has gained quotes")
		wantError(t, generated("a.yaml", "<<<<<<< HEAD\n"+fixture(t, "values.yaml")), options, "a.yaml:1: invalid YAML: an unresolved merge conflict")
		wantError(t, generated("a.txt", "// a note\n"+fixture(t, "token.txt")), options, "a.txt:1:", "// comments")
		wantError(t, generated("a.txt", strings.TrimSuffix(strings.TrimSpace(fixture(t, "token.txt")), "}")), options, "a.txt:", "invalid YAML")
	}
	for _, edited := range []string{strings.Replace(dotenv, "\n", "\r\n", 3), strings.ReplaceAll(dotenv, "\n", "  \n")} {
		wantFields(t, render(t, generated("a.env", edited), keyed).Objects[0], map[string]any{`data["a.env"]`: base64.StdEncoding.EncodeToString([]byte("PASSWORD=" + password + "\n"))})
	}
	wantList(t, "after an empty document", render(t, generated("a.yaml", "---\n---\n"+fixture(t, "values.yaml")), noKey).Objects[0].UnknownPaths, `data["a.yaml"]`, "metadata.name")
}

func TestAnEncryptedPatch(t *testing.T) {
	dir := files{
		"kustomization.yaml": "resources: [m.yaml]\npatches: [{path: p.yaml}]", "p.yaml": fixture(t, "merge.yaml"), "m.yaml": configMap("settings") + "data: {kept: a}",
	}.write(t)
	patched := render(t, dir, withKeys(t, "test.agekey")).Objects[0]
	wantFields(t, patched, map[string]any{"data.kept": "a", "data.token": password, "sops.version": nil})
	wantList(t, "secret paths", patched.SecretPaths, "data.token")
	wantList(t, "unknown paths", render(t, dir, noKey).Objects[0].UnknownPaths, "data.token")
}

func TestCiphertextForTheClusterIsLeftAlone(t *testing.T) {
	revision := render(t, files{"s.yaml": strings.Replace(fixture(t, "age.yaml"), "kind: Secret", "kind: SopsSecret", 1)}.write(t), withKeys(t, "test.agekey"))
	wantParts(t, asJSON(revision.Objects[0].Manifest.Object), `"password":"ENC[`, `"sops":`)
}

func TestASecretMayHoldMoreThanKeys(t *testing.T) {
	dir, options := files{"s.yaml": fixture(t, "age.yaml")}.write(t), withKeys(t, "test.agekey")
	options.DecryptionKeys["notes.txt"] = []byte("rotated in May")
	wantFields(t, render(t, dir, options).Objects[0], map[string]any{"stringData.password": password})
	delete(options.DecryptionKeys, "test.agekey")
	wantError(t, dir, options, "notes.txt: it is neither an age key")
}

func TestAValueOfTheTypeBytesIsText(t *testing.T) {
	encrypted := strings.ReplaceAll(fixture(t, "age.yaml"), "type:str", "type:bytes")
	wantFields(t, render(t, files{"s.yaml": encrypted}.write(t), withKeys(t, "test.agekey")).Objects[0], map[string]any{"stringData.password": password})
}

func TestDamagedMetadataMattersOnlyWithAKey(t *testing.T) {
	dir := files{"s.yaml": regexp.MustCompile(`lastmodified: .*`).ReplaceAllString(fixture(t, "age.yaml"), "lastmodified: yesterday")}.write(t)
	wantError(t, dir, withKeys(t, "test.agekey"), "s.yaml:", "the sops field is damaged")
	wantList(t, "unknown paths", render(t, dir, noKey).Objects[0].UnknownPaths, "stringData.answer", "stringData.password")
}

func TestKeysThatAreNotNeededDoNotMatter(t *testing.T) {
	encrypted := strings.Replace(fixture(t, "two-groups.yaml"), "key_groups:\n", `key_groups:
        - kms: [{arn: a, enc: b, created_at: "2026-01-01T00:00:00Z", context: {empty: null}}]
          hckms: [{key_id: "region:id", enc: b, created_at: "2026-01-01T00:00:00Z"}]
`, 1)
	options := withKeys(t, "test.agekey", "test.asc")
	options.DecryptionKeys["sops.aws-kms"] = []byte("[not credentials")
	wantFields(t, render(t, files{"s.yaml": encrypted}.write(t), options).Objects[0], map[string]any{"stringData.password": password})
}

func TestAmbientKeys(t *testing.T) {
	t.Setenv("SOPS_AGE_KEY_FILE", filepath.Join("testdata", "sops", "test.agekey"))
	url := gittest.New(t, files{"s.yaml": fixture(t, "age.yaml")}).ServeHTTP(t, gittest.Access{}).URL
	for _, c := range []struct {
		options sources.Options
		opens   bool
	}{{defaults, true}, {noKey, false}, {sources.Options{Restricted: true}, false}} {
		if opened := field(render(t, url, c.options).Objects[0], "stringData.password") == password; opened != c.opens {
			t.Errorf("with %+v, decrypted is %t", c.options, opened)
		}
	}
	text := wantError(t, url, sources.Options{DecryptionKeys: map[string][]byte{"a.agekey": []byte("AGE-SECRET-KEY-1HUNTER2")}}, "a.agekey")
	if strings.Contains(text, "HUNTER2") {
		t.Errorf("the error quotes the key: %s", text)
	}
}
