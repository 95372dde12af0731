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

	mutex     sync.Mutex
	objects   spool.Spool
	positions map[*unstructured.Unstructured]int
}

func newPacked() *packed {
	return &packed{cluster: offline.NewCluster(), positions: map[*unstructured.Unstructured]int{}}
}

// pack replaces a document's object with its outline, unless loading needs the whole.
func (p *packed) pack(d manifest.Document) manifest.Document {
	metadata, hasMetadata := d.Object.Object["metadata"].(map[string]any)
	fault, _ := kindFault(d)
	defines := d.Object.GetKind() == "CustomResourceDefinition"
	if !hasMetadata || fault != nil || defines || output.IsSecret(d.Object) || load.ClassOf(d.Object) == load.Exception {
		return d
	}
	outline := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": d.Object.Object["apiVersion"],
		"kind":       d.Object.Object["kind"],
		"metadata":   map[string]any{"namespace": metadata["namespace"], "name": metadata["name"]},
	}}
	p.positions[outline] = p.objects.Add(d.JSON())
	return manifest.Document{Path: d.Path, Line: d.Line, Object: outline, Warnings: d.Warnings}
}

// unpack returns the object that an outline stands for, and any other object as it is.
func (p *packed) unpack(outline *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	position, found := p.positions[outline]
	if !found {
		return outline, nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	object, err := manifest.DecodeJSON(p.objects.At(position))
	if err == nil {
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
