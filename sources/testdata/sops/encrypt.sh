#!/bin/sh
# Writes the encrypted files in this folder with the stock sops and gpg. The keys are for tests only.
set -eu
cd "$(dirname "$0")"
age=$(grep -o 'age1.*' test.agekey)
GNUPGHOME=$(mktemp -d)
export GNUPGHOME
trap 'gpgconf --kill gpg-agent; rm -r "$GNUPGHOME"' EXIT
gpg -q --import test.asc
pgp=$(gpg -K --with-colons | awk -F: '/^fpr/ { print $10; exit }')

encrypt() {
	file=$1
	shift
	cat >"$file"
	sops "$@" --encrypt --in-place "$file"
}
secret='apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  # a comment
  password: correct-horse
  answer: "yes"'
data='^(data|stringData|spec|users)$'

echo "$secret" | encrypt age.yaml --age "$age" --encrypted-regex "$data"
echo "$secret" | encrypt pgp.yaml --pgp "$pgp" --encrypted-regex "$data"
echo "$secret" | encrypt everything.yaml --age "$age"
echo "$secret" | encrypt name.yaml --age "$age" --encrypted-regex '^(name|stringData)$'
echo "$secret" | encrypt partial-mac.yaml --age "$age" --encrypted-regex "$data" --mac-only-encrypted
echo "creation_rules: [{encrypted_regex: '$data', key_groups: [{age: [$age]}, {pgp: [$pgp]}]}]" >"$GNUPGHOME/rules.yaml"
echo "$secret" | encrypt two-groups.yaml --config "$GNUPGHOME/rules.yaml"
echo '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "correct-horse", "answer": "yes"}}' |
	encrypt age.json --age "$age" --encrypted-regex "$data"

encrypt types.yaml --age "$age" --encrypted-regex "$data" <<'END'
apiVersion: example.com/v1
kind: Widget
metadata:
  name: first
clear: {count: 3, ratio: 0.5, enabled: true, since: 2024-01-02T03:04:05Z, nothing: null}
spec:
  count: 8080
  ratio: 1.5
  enabled: true
  empty: ""
  hosts:
    # a comment in a list
    - one.example.com
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: second
spec:
  token: correct-horse
END
encrypt replace.yaml --age "$age" --encrypted-regex "$data" <<'END'
apiVersion: user.openshift.io/v1
kind: Group
metadata:
  name: admins
  annotations: {kustomize.config.k8s.io/behavior: replace}
users: [first-admin]
END
encrypt merge.yaml --age "$age" --encrypted-regex "$data" <<'END'
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kustomize.config.k8s.io/behavior: merge, kustomize.config.k8s.io/needs-hash: "true"}
data: {token: correct-horse}
END
printf 'password: correct-horse\nport: 5432\n' | encrypt values.yaml --age "$age"
printf '# a comment\nPASSWORD=correct-horse\n' | encrypt app.env --age "$age"
printf 'correct-horse\n' | encrypt token.txt --age "$age"
