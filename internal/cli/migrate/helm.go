package migrate

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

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

type revision struct {
	release  types.NamespacedName
	resource schema.GroupVersionResource
	object   *unstructured.Unstructured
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
