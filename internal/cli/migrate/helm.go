package migrate

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
)

const (
	// Helm deletes no object whose keepAnnotation is keep. An upgrade reads that from the
	// live object, and an uninstall from the manifest of the release's last revision.
	keepAnnotation = "helm.sh/resource-policy"
	keep           = "keep"
)

// Helm stores each revision of a release in a Secret or, with HELM_DRIVER=configmap, in a ConfigMap.
var (
	secrets    = corev1.SchemeGroupVersion.WithResource("secrets")
	configMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
)

// protection is what it takes to keep Helm from deleting the policies with Kyverno.
type protection struct {
	// definitions are the names of the CRDs that lack the annotation.
	definitions []string
	// revisions have the annotation added to their manifests, and are yet to be written.
	revisions []revision
	// stored are the releases whose manifests were found.
	stored []types.NamespacedName
}

type revision struct {
	release  types.NamespacedName
	resource schema.GroupVersionResource
	object   *unstructured.Unstructured
}

func (p *protection) needed() bool { return len(p.definitions)+len(p.revisions) > 0 }

func (p *protection) title() string {
	var releases []string
	for _, r := range p.revisions {
		releases = append(releases, r.release.String())
	}
	if len(releases) == 0 {
		return "Protect the CRDs from Helm"
	}
	return "Protect the CRDs from Helm, also in the stored manifest of the release " + strings.Join(releases, " and ")
}

// appendRelease adds the release that installed an object, if Helm did and it is new to the list.
func appendRelease(releases []types.NamespacedName, annotations map[string]string) []types.NamespacedName {
	release := types.NamespacedName{Namespace: annotations["meta.helm.sh/release-namespace"], Name: annotations["meta.helm.sh/release-name"]}
	if release.Name == "" || release.Namespace == "" || slices.Contains(releases, release) {
		return releases
	}
	return append(releases, release)
}

func releasesOf(controllers []handover.Controller) (releases []types.NamespacedName) {
	for _, c := range controllers {
		releases = appendRelease(releases, c.Deployment.Annotations)
	}
	return releases
}

// findProtection looks at the releases of the CRDs as well as Kyverno's own, since
// the CRDs may have a release to themselves, or have been taken over by Sluice's.
func (m *mover) findProtection(ctx context.Context) (*protection, error) {
	definitions, err := m.neededDefinitions(ctx)
	if err != nil {
		return nil, err
	}
	releases := releasesOf(m.kyverno.Controllers)
	for _, crd := range definitions {
		releases = appendRelease(releases, crd.Annotations)
	}
	p := &protection{}
	for _, crd := range definitions {
		if appendRelease(nil, crd.Annotations) != nil && crd.Annotations[keepAnnotation] != keep {
			p.definitions = append(p.definitions, crd.Name)
		}
	}
	for _, release := range releases {
		if err := m.addRevision(ctx, p, release); err != nil {
			return nil, fmt.Errorf("read the Helm release %s: %w", release, err)
		}
	}
	return p, nil
}

func (m *mover) addRevision(ctx context.Context, p *protection, release types.NamespacedName) error {
	for _, resource := range []schema.GroupVersionResource{secrets, configMaps} {
		list, err := m.client.Metadata().Resource(resource).Namespace(release.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=" + release.Name})
		if err != nil {
			return err
		}
		if len(list.Items) == 0 {
			continue
		}
		last := slices.MaxFunc(list.Items, func(a, b metav1.PartialObjectMetadata) int { return revisionNumber(a) - revisionNumber(b) })
		object, err := m.client.Dynamic().Resource(resource).Namespace(release.Namespace).Get(ctx, last.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		changed, err := protectStored(object)
		if err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), last.Name, err)
		}
		p.stored = append(p.stored, release)
		if changed {
			p.revisions = append(p.revisions, revision{release: release, resource: resource, object: object})
		}
	}
	return nil
}

func revisionNumber(stored metav1.PartialObjectMetadata) int {
	number, _ := strconv.Atoi(stored.Labels["version"]) // Helm writes a number
	return number
}

// protectStored applies protectRelease to the Secret or ConfigMap that holds a revision.
func protectStored(object *unstructured.Unstructured) (changed bool, err error) {
	text, _, _ := unstructured.NestedString(object.Object, "data", "release")
	isSecret := object.GetKind() == "Secret"
	if isSecret {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return false, err
		}
		text = string(decoded)
	}
	text, changed, err = protectRelease(text)
	if err != nil || !changed {
		return false, err
	}
	if isSecret {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return true, unstructured.SetNestedField(object.Object, text, "data", "release")
}

func (m *mover) protect(ctx context.Context, p *protection) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, keepAnnotation, keep)
	for _, name := range p.definitions {
		if _, err := m.client.Metadata().Resource(cluster.Definitions).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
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
