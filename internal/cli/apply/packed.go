package apply

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/policy/spool"
)

// packed keeps the objects of a job compressed, since as maps they take ten times the
// size of their text. Each is stood in for by its outline, which only identifies it.
type packed struct {
	// cluster prepares the objects as they are unpacked.
	cluster *offline.Cluster

	mutex   sync.Mutex
	objects spool.Spool
	places  map[*unstructured.Unstructured]place
}

type place struct {
	position int
	// stored marks an object from a cluster, which needs no preparing.
	stored bool
}

func newPacked() *packed {
	return &packed{cluster: offline.NewCluster(), places: map[*unstructured.Unstructured]place{}}
}

// pack replaces a document's object with its outline, unless loading needs the whole.
func (p *packed) pack(d manifest.Document) manifest.Document {
	_, hasMetadata := d.Object.Object["metadata"].(map[string]any)
	fault, _ := kindFault(d)
	defines := d.Object.GetKind() == "CustomResourceDefinition"
	if !hasMetadata || fault != nil || defines || output.IsSecret(d.Object) || load.ClassOf(d.Object) == load.Exception {
		return d
	}
	outline := outlineOf(d.Object)
	p.places[outline] = place{position: p.objects.Add(d.JSON())}
	return manifest.Document{Path: d.Path, Line: d.Line, Object: outline, Warnings: d.Warnings}
}

// packStored is pack for an object from a cluster.
func (p *packed) packStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	if output.IsSecret(object) {
		return object.DeepCopy() // the original would keep its whole page in memory
	}
	outline := outlineOf(object)
	p.places[outline] = place{position: p.objects.Add(manifest.Document{Object: object}.JSON()), stored: true}
	return outline
}

func outlineOf(object *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": object.GetAPIVersion(),
		"kind":       object.GetKind(),
		"metadata":   map[string]any{"namespace": object.GetNamespace(), "name": object.GetName()},
	}}
}

// unpack returns the object that an outline stands for, and any other object as it is.
func (p *packed) unpack(outline *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	at, found := p.places[outline]
	if !found {
		return outline, nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	object, err := manifest.DecodeJSON(p.objects.At(at.position))
	if err == nil && !at.stored {
		p.cluster.Prepare(object)
	}
	return object, err
}

// store lets policies look up prepared objects, or those that outlines stand for.
func (p *packed) store(outlines []*unstructured.Unstructured) {
	for _, outline := range outlines {
		p.cluster.AddLazily(outline, func() (*unstructured.Unstructured, error) { return p.unpack(outline) })
	}
}
