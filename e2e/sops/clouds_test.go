package sops_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// The stand-ins for the clouds speak just enough of each protocol. They check no
// signature, and a data key is its own ciphertext. They refuse one identity.
const refused = "refused-identity"

const (
	awsKey   = "arn:aws:kms:eu-west-1:123456789012:key/k"
	gcpKey   = "projects/p/locations/global/keyRings/r/cryptoKeys/k"
	azureKey = "https://shop.vault.azure.net/keys/k/1"
)

func cloudHosts() map[string]http.Handler {
	return map[string]http.Handler{
		"kms.eu-west-1.amazonaws.com": http.HandlerFunc(awsKMS),
		"sts.eu-west-1.amazonaws.com": http.HandlerFunc(awsSTS),
		"oauth2.googleapis.com":       http.HandlerFunc(gcpSignIn),
		"cloudkms.googleapis.com":     http.HandlerFunc(gcpKMS),
		"login.microsoftonline.com":   http.HandlerFunc(azureSignIn),
		"shop.vault.azure.net":        http.HandlerFunc(azureKeyVault),
	}
}

func bodyOf(r *http.Request) (fields map[string]any) {
	_ = json.NewDecoder(r.Body).Decode(&fields)
	return fields
}

// refuse answers with the body if the request is from the refused identity.
func refuse(w http.ResponseWriter, r *http.Request, status int, body string) bool {
	if !strings.Contains(r.Header.Get("Authorization"), refused) {
		return false
	}
	w.WriteHeader(status)
	fmt.Fprint(w, body)
	return true
}

func awsKMS(w http.ResponseWriter, r *http.Request) {
	// AWS quotes the request, session token and all, when it rejects a signature.
	message := "not allowed\nx-amz-security-token:" + r.Header.Get("X-Amz-Security-Token")
	if refuse(w, r, http.StatusBadRequest, fmt.Sprintf(`{"__type": "AccessDeniedException", "message": %q}`, message)) {
		return
	}
	if body := bodyOf(r); body["Plaintext"] != nil {
		fmt.Fprintf(w, `{"CiphertextBlob": %q}`, body["Plaintext"])
	} else {
		fmt.Fprintf(w, `{"Plaintext": %q}`, body["CiphertextBlob"])
	}
}

func awsSTS(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed-role</AccessKeyId>
		<SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
}

// gcpSignIn issues a token that is the name of the account.
func gcpSignIn(w http.ResponseWriter, r *http.Request) {
	claims := struct{ Iss string }{r.FormValue("client_id")}
	if parts := strings.Split(r.FormValue("assertion"), "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims)
	}
	writeToken(w, claims.Iss)
}

func writeToken(w http.ResponseWriter, token string) {
	fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, token)
}

func gcpKMS(w http.ResponseWriter, r *http.Request) {
	if refuse(w, r, http.StatusForbidden, `{"error": {"code": 403, "message": "not allowed"}}`) {
		return
	}
	if body := bodyOf(r); body["plaintext"] != nil {
		fmt.Fprintf(w, `{"ciphertext": %q}`, body["plaintext"])
	} else {
		fmt.Fprintf(w, `{"plaintext": %q}`, body["ciphertext"])
	}
}

// azureSignIn issues a token that is the client's id.
func azureSignIn(w http.ResponseWriter, r *http.Request) {
	const tenant = "https://login.microsoftonline.com/tenant-id"
	if r.Method == http.MethodPost {
		writeToken(w, r.FormValue("client_id"))
		return
	}
	fmt.Fprintf(w, `{"tenant_discovery_endpoint": "%[1]s/v2.0/.well-known/openid-configuration", "issuer": "%[1]s/v2.0",
		"authorization_endpoint": "%[1]s/oauth2/v2.0/authorize", "token_endpoint": "%[1]s/oauth2/v2.0/token"}`, tenant)
}

func azureKeyVault(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") == "" {
		w.Header().Set("WWW-Authenticate", `Bearer authorization="https://login.microsoftonline.com/tenant-id", resource="https://vault.azure.net"`)
		w.WriteHeader(http.StatusUnauthorized)
	} else if !refuse(w, r, http.StatusForbidden, `{"error": {"code": "Forbidden", "message": "not allowed"}}`) {
		fmt.Fprintf(w, `{"kid": %q, "value": %q}`, azureKey, bodyOf(r)["value"])
	}
}

// instanceMetadata gives the machine's identity, as each of the clouds does.
func instanceMetadata(w http.ResponseWriter, r *http.Request) {
	const identity = own + "-instance"
	switch path := r.URL.Path; {
	case path == "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
		fmt.Fprint(w, "session")
	case strings.HasSuffix(path, "/security-credentials/"):
		fmt.Fprint(w, "role")
	case strings.HasSuffix(path, "/security-credentials/role"):
		fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "secret", "Token": "session", "Expiration": "2100-01-01T00:00:00Z"}`, identity)
	case path == "/azure", strings.HasSuffix(path, "/default/token"):
		writeToken(w, identity)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}
