package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/cluster"
)

// protection is what it takes to keep Argo CD, Flux and Helm from deleting the policies with Kyverno.
type protection struct {
	// tools has the names of those from which something is yet to be protected.
	tools map[string]bool
	// definitions are the names of the CRDs that lack an annotation.
	definitions []string
	// revisions have Helm's annotation added to their manifests, and are yet to be written.
	revisions []revision
	// stored are the releases whose manifests were found.
	stored []types.NamespacedName
}

func (p *protection) needed() bool { return len(p.tools) > 0 }

func (p *protection) title() string {
	tools := slices.Sorted(maps.Keys(p.tools))
	title := "Protect the CRDs from "
	last := len(tools) - 1
	if last > 0 {
		title += strings.Join(tools[:last], ", ") + " and "
	}
	title += tools[last]

	var releases []string
	for _, r := range p.revisions {
		releases = append(releases, r.release.String())
	}
	if len(releases) == 0 {
		return title
	}
	return title + ", also in the stored manifest of the release " + strings.Join(releases, " and ")
}

// rights returns what it takes to annotate the CRDs.
func (p *protection) rights() (needs []authorizationv1.ResourceAttributes) {
	for _, name := range p.definitions {
		for _, verb := range []string{"get", "patch"} {
			needs = append(needs, authorizationv1.ResourceAttributes{Verb: verb, Group: cluster.Definitions.Group, Resource: cluster.Definitions.Resource, Name: name})
		}
	}
	return needs
}

// findProtection looks at the releases of the CRDs as well as Kyverno's own, since
// the CRDs may have a release to themselves, or have been taken over by Sluice's.
func (m *mover) findProtection(ctx context.Context) (*protection, error) {
	definitions, err := m.neededDefinitions(ctx)
	if err != nil {
		return nil, err
	}
	p := &protection{tools: map[string]bool{}}
	releases := releasesOf(m.kyverno.Controllers)
	for _, crd := range definitions {
		releases = appendRelease(releases, crd.Annotations)
		guards := missingGuards(crd.Annotations)
		if len(guards) > 0 {
			p.definitions = append(p.definitions, crd.Name)
		}
		for _, g := range guards {
			p.tools[g.tool] = true
		}
	}
	for _, release := range releases {
		if err := m.addRevision(ctx, p, release); err != nil {
			return nil, fmt.Errorf("read the Helm release %s: %w", release, err)
		}
	}
	if len(p.revisions) > 0 {
		p.tools["Helm"] = true
	}
	return p, nil
}

func (m *mover) protect(ctx context.Context, p *protection) error {
	for _, name := range p.definitions {
		if err := backoff.RetryOnConflict(func() error { return m.protectDefinition(ctx, name) }); err != nil {
			return fmt.Errorf("annotate the CRD %s: %w", name, err)
		}
	}
	for _, r := range p.revisions {
		if _, err := m.client.Dynamic().Resource(r.resource).Namespace(r.release.Namespace).Update(ctx, r.object, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("update the Helm release %s: %w", r.release, err)
		}
	}
	return nil
}

// protectDefinition reads the CRD again and patches that very version, so that
// a sync option that was added since the plan was made is not lost.
func (m *mover) protectDefinition(ctx context.Context, name string) error {
	definitions := m.client.Metadata().Resource(cluster.Definitions)
	crd, err := definitions.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	annotations := map[string]string{}
	for _, g := range missingGuards(crd.Annotations) {
		annotations[g.key] = g.value
	}
	if len(annotations) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": crd.ResourceVersion, "annotations": annotations}})
	if err != nil {
		return err
	}
	_, err = definitions.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
