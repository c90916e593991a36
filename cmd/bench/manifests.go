package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const objectsPerApp = 4

// app takes a name, a namespace and a setting.
const app = `apiVersion: v1
kind: ConfigMap
metadata: {name: %[1]s, namespace: %[2]s}
data: {setting: %[3]q}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s, namespace: %[2]s}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  selector: {app: %[1]s}
  ports: [{name: http, port: 80, protocol: TCP}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  replicas: 0
  selector:
    matchLabels: {app: %[1]s}
  template:
    metadata:
      labels: {app: %[1]s}
    spec:
      serviceAccountName: %[1]s
      containers:
        - name: app
          image: example.com/app:1
          envFrom: [{configMapRef: {name: %[1]s}}]
`

// A unit is a folder of manifests.
type unit struct{ name, dir string }

func (b *bench) writeUnit(name string, objects, namespaces int) (unit, error) {
	u := unit{name: name, dir: filepath.Join(b.dir, name)}
	var all strings.Builder
	for i := range namespaces {
		fmt.Fprintf(&all, "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %s-%d}\n", name, i)
	}
	// kubectl applies files in the order of their names.
	err := writeFile(filepath.Join(u.dir, "0-namespaces.yaml"), all.String())
	for i := 0; i < objects/objectsPerApp && err == nil; i++ {
		err = u.writeApp(i, i%namespaces, "first")
	}
	return u, err
}

func (u unit) writeApp(number, namespace int, setting string) error {
	name := fmt.Sprint("app-", number)
	return writeFile(filepath.Join(u.dir, name+".yaml"), fmt.Sprintf(app, name, fmt.Sprint(u.name, "-", namespace), setting))
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
