package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// peerCommand runs a peer in a process of its own, so that it is measured as gitopsctl is.
	peerCommand = "peer"
	// fluxConcurrency is the default of Flux's kustomize-controller.
	fluxConcurrency = 4
	bareConcurrency = 16
)

func runPeer(ctx context.Context, name, path string) error {
	if name == "decode" {
		return decodeSnapshot(path)
	}
	objects, err := readFolder(path)
	if err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1 // as Flux does where the server has fair queuing
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	if name == "bare" {
		return applyBare(ctx, c, objects)
	}
	manager := ssa.NewResourceManager(c, polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{}), ssa.Owner{Field: "flux", Group: "example.com"})
	manager.SetConcurrency(fluxConcurrency)
	manager.SetOwnerLabels(objects, "apps", "flux-system")
	_, err = manager.ApplyAllStaged(ctx, objects, ssa.DefaultApplyOptions())
	return err
}

// applyBare is the least that a tool which previews can do: a dry run and a write for each object.
func applyBare(ctx context.Context, c client.Client, objects []*unstructured.Unstructured) error {
	apply := func(object *unstructured.Unstructured, options ...client.ApplyOption) error {
		return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), append(options, client.FieldOwner("bare"))...)
	}
	if err := apply(objects[0]); err != nil { // the Namespace
		return err
	}
	var group errgroup.Group
	group.SetLimit(bareConcurrency)
	for _, object := range objects[1:] {
		group.Go(func() error {
			if err := apply(object, client.DryRunAll); err != nil {
				return err
			}
			return apply(object)
		})
	}
	return group.Wait()
}

func readFolder(dir string) (objects []*unstructured.Unstructured, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		read, err := utils.ReadObjects(file)
		file.Close()
		if err != nil {
			return nil, err
		}
		objects = append(objects, read...)
	}
	return objects, nil
}

// decodeSnapshot decodes each item with encoding/json, and keeps none.
func decodeSnapshot(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(bufio.NewReader(file))
	for token := json.Token(nil); token != json.Delim('['); {
		if token, err = decoder.Token(); err != nil {
			return fmt.Errorf("looking for the items: %w", err)
		}
	}
	for decoder.More() {
		var item map[string]any
		if err := decoder.Decode(&item); err != nil {
			return err
		}
	}
	return nil
}
