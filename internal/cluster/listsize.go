package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// listSizeAge is how long the size of a list is remembered.
const listSizeAge = time.Minute

// listSizeKey has the user, so that what one user may list says nothing to another.
type listSizeKey struct {
	user, namespace string
	kind            schema.GroupKind
}

func (c *Client) listSizeKey(resource Resource, namespace string) listSizeKey {
	return listSizeKey{user: c.config.Impersonate.UserName, namespace: namespace, kind: resource.Kind.GroupKind()}
}

// NoteListSize remembers that this user has listed at least so many objects of a resource in a namespace.
func (c *Client) NoteListSize(resource Resource, namespace string, atLeast int) {
	c.listSizes.Set(c.listSizeKey(resource, namespace), atLeast, listSizeAge)
}

// RecentListSize returns what NoteListSize was last told, or 0. It is only a hint, for choosing between a list and other reads.
func (c *Client) RecentListSize(resource Resource, namespace string) int {
	size, _ := c.listSizes.Get(c.listSizeKey(resource, namespace))
	atLeast, _ := size.(int)
	return atLeast
}
