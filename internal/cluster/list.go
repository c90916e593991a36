package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	defaultPageSize = 500
	// maxListRestarts is how often a list starts again after its continue token has expired.
	maxListRestarts = 3
)

// Select visits the JSON of each matching object, a page at a time, until visit fails.
// If the continue token expires, the list starts again and skips what it has visited.
func (c *Client) Select(ctx context.Context, q Query, visit func(object []byte) error) error {
	var lastVisited []byte
	var visitErr error
	track := func(object []byte) error {
		lastVisited, visitErr = object, visit(object)
		return visitErr
	}
	err := c.listPages(ctx, q, track)
	for range maxListRestarts {
		if !IsExpired(err) || visitErr != nil || lastVisited == nil {
			break
		}
		err = c.listPages(ctx, q, visitAfter(lastVisited, track))
	}
	return err
}

// listPages visits each page as it arrives. Unless the caller may stop early, the server
// prepares the next page meanwhile, which takes about as long as decoding this one.
func (c *Client) listPages(ctx context.Context, q Query, visit func(object []byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	page, err := c.listPage(ctx, q, "")
	for err == nil {
		token := page.Metadata.Continue
		nextPage := sync.OnceValues(func() (listPage, error) { return c.listPage(ctx, q, token) })
		if token != "" && q.PageSize == 0 {
			go func() { _, _ = nextPage() }() // The call below gets the result.
		}
		for _, item := range page.Items {
			if err := visit(item); err != nil {
				return err
			}
		}
		if token == "" {
			return nil
		}
		page, err = nextPage()
	}
	return err
}

type listPage struct {
	Metadata metav1.ListMeta  `json:"metadata"`
	Items    []jsontext.Value `json:"items"`
}

func (c *Client) listPage(ctx context.Context, q Query, continueToken string) (page listPage, err error) {
	request := c.request(http.MethodGet, q.Resource, q.Namespace, "").Param("limit", strconv.Itoa(cmp.Or(q.PageSize, defaultPageSize)))
	for name, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": continueToken} {
		if value != "" {
			request.Param(name, value)
		}
	}
	if q.MetadataOnly {
		request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	body, err := send(ctx, request, q.Resource.readTimeout())
	if err != nil {
		return page, err
	}
	// Looking for duplicate names is slow, and the API server writes none.
	if err := json.Unmarshal(body, &page, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return page, fmt.Errorf("decoding a list of %s: %w", q.Resource.Plural, err)
	}
	return page, nil
}

// visitAfter wraps visit so that it skips the objects up to and including last. The API server
// lists objects in the order of their storage keys, so no record of the others is needed.
func visitAfter(last []byte, visit func(object []byte) error) func(object []byte) error {
	lastKey, previousKey := storageKey(last), ""
	return func(object []byte) error {
		key := storageKey(object)
		if key <= previousKey {
			return fmt.Errorf("the list expired and cannot be resumed, because the server lists %s after %s; try again", key, previousKey)
		}
		if previousKey = key; key <= lastKey {
			return nil
		}
		return visit(object)
	}
}

func storageKey(object []byte) string {
	var head struct {
		Metadata struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(object, &head) // Items without a name have equal keys, which visitAfter refuses.
	return head.Metadata.Namespace + "/" + head.Metadata.Name
}
