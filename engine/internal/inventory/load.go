package inventory

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitopsctl/gitopsctl/engine/internal/kinds"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

var errShardGone = errors.New("a piece of it is missing")

// New returns an empty inventory.
func New(unit plan.Unit) *Inventory {
	return &Inventory{unit: unit, entries: map[plan.Ref]Entry{}, key: []byte(rand.Text())}
}

// Load reads a unit's inventory, which is empty for a unit that has never been synced.
func Load(ctx context.Context, reader cluster.Reader, unit plan.Unit) (*Inventory, error) {
	inv, err := load(ctx, reader, unit)
	if errors.Is(err, errShardGone) {
		// A save may have replaced the shards since the head was read.
		inv, err = load(ctx, reader, unit)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the inventory of %s: %w", unit, err)
	}
	return inv, nil
}

func load(ctx context.Context, reader cluster.Reader, unit plan.Unit) (*Inventory, error) {
	inv := New(unit)
	first, err := cluster.Get[corev1.ConfigMap](ctx, reader, kinds.ConfigMap, unit.Namespace, headName(unit))
	if apierrors.IsNotFound(err) {
		return inv, nil
	}
	if err != nil {
		return nil, err
	}
	inv.version = first.ResourceVersion
	if err := json.Unmarshal([]byte(first.Data[headField]), &inv.head); err != nil {
		return nil, damaged(unit, err)
	}
	if inv.head.FormatVersion > formatVersion {
		return nil, fmt.Errorf("it has format version %d, and this gitopsctl reads up to %d; upgrade gitopsctl", inv.head.FormatVersion, formatVersion)
	}
	if len(inv.head.Shards) == 0 {
		return nil, damaged(unit, errShardGone)
	}
	shards := [][]byte{first.BinaryData[entriesField]}
	for _, digest := range inv.head.Shards[1:] {
		shard, err := cluster.Get[corev1.ConfigMap](ctx, reader, kinds.ConfigMap, unit.Namespace, shardName(unit, digest))
		if apierrors.IsNotFound(err) {
			return nil, damaged(unit, errShardGone)
		}
		if err != nil {
			return nil, err
		}
		shards = append(shards, shard.BinaryData[entriesField])
	}
	if err := inv.decode(shards); err != nil {
		return nil, damaged(unit, err)
	}
	// Without the key, no hash of secret content matches, which costs only dry runs.
	secret, err := cluster.Get[corev1.Secret](ctx, reader, kinds.Secret, unit.Namespace, headName(unit))
	if err == nil && len(secret.Data[keyField]) > 0 {
		inv.key, inv.hasKey = secret.Data[keyField], true
	}
	return inv, nil
}

func damaged(unit plan.Unit, cause error) error {
	return fmt.Errorf("it is damaged: %w. Restore ConfigMap %s/%s from a backup, or delete it: "+
		"the next sync then tracks what the source holds, and leaves in the cluster what it no longer holds",
		cause, unit.Namespace, headName(unit))
}
