package cluster

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	// requestTimeout outlasts the slowest admission webhook that the server allows.
	requestTimeout = 45 * time.Second
	// aggregatedTimeout bounds a read of an aggregated API, which hangs when its backend does.
	aggregatedTimeout = 5 * time.Second
)

// Client talks to one API server as one user. It is safe for concurrent use.
type Client struct {
	config    *rest.Config
	rest      rest.Interface
	discovery *discoveryCache
	// writeGuard is nil unless WithWriteGuard has set it.
	writeGuard func() error
	// answers maps a question to its *sharedAnswer. It is nil for a client that impersonates.
	answers *sync.Map
	// sharing is nil unless SharingReadsSince has set it.
	sharing *sharing
	// listSizes maps a listSizeKey to a number of objects.
	listSizes *cache.Expiring
}

// Connect prepares a client. It sends no request.
func Connect(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	// Callers bound their concurrency and the server's own fairness queues do the
	// rest; client-go still honours 429 with Retry-After.
	config.QPS = -1
	config.ContentType, config.AcceptContentTypes = "application/json", "application/json"
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return &Client{
		config: config, rest: client, discovery: &discoveryCache{rest: client, host: config.Host},
		answers: &sync.Map{}, listSizes: cache.NewExpiring(),
	}, nil
}

// As returns a client that impersonates a user, and keeps this client's discovery cache and write guard.
// It uses the same store of list sizes, in which each user has entries of their own.
// It shares no answers with this client, but its writes count as this client's for SharingReadsSince.
func (c *Client) As(user string) (*Client, error) {
	config := rest.CopyConfig(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	other, err := Connect(config)
	if err != nil {
		return nil, err
	}
	other.discovery, other.listSizes, other.writeGuard = c.discovery, c.listSizes, c.writeGuard
	other.sharing, other.answers = c.sharing, nil
	return other, nil
}

// Config is for building a typed client as the same user.
func (c *Client) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Query selects the objects of one resource.
type Query struct {
	Resource Resource
	// Namespace is "" for all of them.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	// MetadataOnly leaves out all but each object's metadata.
	MetadataOnly bool
	// PageSize overrides the usual size, for a caller that may stop early. No page is then read ahead.
	PageSize int
}

// Objects is Select, decoded.
func (c *Client) Objects(ctx context.Context, q Query, visit func(*Object) error) error {
	return c.Select(ctx, q, func(data []byte) error {
		object, err := decodeObject(data, q.Resource.Kind)
		if err != nil {
			return err
		}
		return visit(object)
	})
}

// Object reads one object.
func (c *Client) Object(ctx context.Context, resource Resource, namespace, name string) (*Object, error) {
	body, err := send(ctx, c.request(http.MethodGet, resource, namespace, name), resource.readTimeout())
	if err != nil {
		return nil, err
	}
	return decodeObject(body, resource.Kind)
}

// Each implements Reader, at the kind's preferred version.
func (c *Client) Each(ctx context.Context, kind schema.GroupKind, namespace string, visit func([]byte) error) error {
	resource, err := c.Resource(ctx, kind.WithVersion(""))
	if err != nil {
		return err
	}
	return c.Select(ctx, Query{Resource: resource, Namespace: namespace}, visit)
}

// Get implements Reader, at the kind's preferred version.
func (c *Client) Get(ctx context.Context, kind schema.GroupKind, namespace, name string) ([]byte, error) {
	resource, err := c.Resource(ctx, kind.WithVersion(""))
	if err != nil {
		return nil, err
	}
	return send(ctx, c.request(http.MethodGet, resource, namespace, name), resource.readTimeout())
}

// request addresses one object, or the collection when name is "".
func (c *Client) request(verb string, resource Resource, namespace, name string) *rest.Request {
	request := c.rest.Verb(verb).AbsPath(groupVersionPath(resource.Kind.GroupVersion())).
		NamespaceIfScoped(namespace, resource.Namespaced && namespace != "").Resource(resource.Plural)
	if name != "" {
		request.Name(name)
	}
	return request
}

func groupVersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

func send(ctx context.Context, request *rest.Request, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result := request.Do(ctx)
	// Error, unlike Raw, decodes the server's own explanation.
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}
