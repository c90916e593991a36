package sandbox

import (
	"net/http"
	"net/url"
	"strings"
)

// Request is one request that passed a Proxy.
type Request struct {
	// Verb is as RBAC has it: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is a plural such as "configmaps". It is empty for discovery.
	Group, Resource, Subresource string
	Namespace, Name              string
	DryRun                       bool
	URL                          *url.URL
}

// IsWrite reports whether the request may change the cluster. A dry run does not.
func (r Request) IsWrite() bool {
	return !r.DryRun && r.Verb != "get" && r.Verb != "list" && r.Verb != "watch"
}

func (r Request) String() string { return r.Verb + " " + r.URL.RequestURI() }

var verbs = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

func parseRequest(r *http.Request) Request {
	query := r.URL.Query()
	request := Request{Verb: verbs[r.Method], DryRun: query.Has("dryRun"), URL: r.URL}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		request.Group, parts = parts[1], parts[3:]
	default:
		return request
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		request.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	request.Resource, request.Name, request.Subresource = parts[0], parts[1], parts[2]
	switch {
	case query.Get("watch") == "true" || query.Get("watch") == "1":
		request.Verb = "watch"
	case request.Name == "" && request.Verb == "get":
		request.Verb = "list"
	case request.Name == "" && request.Verb == "delete":
		request.Verb = "deletecollection"
	}
	return request
}
