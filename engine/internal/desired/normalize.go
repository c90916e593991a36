package desired

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// normalize corrects the fields that server-side apply mishandles. It avoids typed structs, which would drop a
// misspelt field before the server could reject it.
func normalize(manifest *unstructured.Unstructured) error {
	// A manifest that was exported from a cluster still has the labels of the unit that owned it.
	for _, key := range marks.OwnerLabels {
		delete(nested.Map(manifest.Object, "metadata", "labels"), key)
	}
	switch kinds.Of(manifest) {
	case kinds.Secret:
		return foldStringData(manifest.Object)
	case kinds.ClusterRole:
		// The controller fills these in, and an apply would empty them each time.
		if manifest.Object["aggregationRule"] != nil {
			delete(manifest.Object, "rules")
		}
	case kinds.CRD:
		dropPlaceholderCA(nested.Map(manifest.Object, "spec", "conversion", "webhook", "clientConfig"))
	case kinds.APIService:
		dropPlaceholderCA(nested.Map(manifest.Object, "spec"))
	case kinds.MutatingWebhook, kinds.ValidatingWebhook:
		for _, webhook := range nested.Maps(manifest.Object, "webhooks") {
			dropPlaceholderCA(nested.Map(webhook, "clientConfig"))
		}
	}
	return nil
}

// foldStringData moves stringData into data. The server does the same, but then
// nobody owns the keys, and one that is removed from git would stay.
func foldStringData(secret map[string]any) error {
	data, dataIsMap := secret["data"].(map[string]any)
	plain, plainIsMap := secret["stringData"].(map[string]any)
	if !dataIsMap && secret["data"] != nil || !plainIsMap && secret["stringData"] != nil {
		return fmt.Errorf("data and stringData must each be a map of keys to strings")
	}
	// Checked here, since the server's own errors would quote the value.
	for key, value := range data {
		text, isText := value.(string)
		if _, err := base64.StdEncoding.DecodeString(text); err != nil || !isText && value != nil {
			return fmt.Errorf("the value of data key %q is not base64; encode it, or move it to stringData", key)
		}
	}
	for key, value := range plain {
		text, isText := value.(string)
		if !isText && value != nil {
			return fmt.Errorf("the value of stringData key %q is not a string; put it in quotes", key)
		}
		if data == nil {
			data = map[string]any{}
			secret["data"] = data
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(secret, "stringData")
	return nil
}

// dropPlaceholderCA leaves a caBundle that holds no certificate to whoever injects the real one.
func dropPlaceholderCA(config map[string]any) {
	bundle, _ := base64.StdEncoding.DecodeString(nested.Text(config, "caBundle"))
	if !bytes.Contains(bundle, []byte("-----BEGIN")) {
		delete(config, "caBundle")
	}
}
