package migrate

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// protectRelease applies protectManifest to a release as Helm 3 and 4 store it, which is
// JSON, compressed by gzip and written in base64. Its other fields stay as they are.
func protectRelease(stored string) (protected string, changed bool, err error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(stored)))
	if err != nil {
		return "", false, fmt.Errorf("unpack the release: %w", err)
	}
	var release map[string]json.RawMessage
	if err := json.NewDecoder(reader).Decode(&release); err != nil {
		return "", false, fmt.Errorf("decode the release: %w", err)
	}
	var manifest string
	if field, ok := release["manifest"]; ok {
		if err := json.Unmarshal(field, &manifest); err != nil {
			return "", false, fmt.Errorf("decode the release's manifest: %w", err)
		}
	}
	manifest, changed, err = protectManifest(manifest)
	if err != nil || !changed {
		return stored, false, err
	}
	if release["manifest"], err = json.Marshal(manifest); err != nil {
		return "", false, err
	}

	// Kyverno's release is close to the size limit of a Secret, so it is packed as tightly as Helm packs it.
	var packed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return "", false, err
	}
	if err := errors.Join(json.NewEncoder(writer).Encode(release), writer.Close()); err != nil {
		return "", false, err
	}
	return base64.StdEncoding.EncodeToString(packed.Bytes()), true, nil
}

// protectManifest adds the keep annotation to the CRDs that Sluice needs, and to any
// policies that the release holds itself. Every other document keeps its text.
func protectManifest(manifest string) (protected string, changed bool, err error) {
	const separator = "\n---\n"
	documents := strings.Split(manifest, separator)
	for i, document := range documents {
		var header metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(document), &header); err != nil {
			return "", false, fmt.Errorf("document %d of the manifest: %w", i+1, err)
		}
		if !mustOutliveRelease(&header) || header.Annotations[keepAnnotation] == keep {
			continue
		}
		if documents[i], err = annotate(document); err != nil {
			return "", false, fmt.Errorf("%s %s in the manifest: %w", header.Kind, header.Name, err)
		}
		changed = true
	}
	return strings.Join(documents, separator), changed, nil
}

func mustOutliveRelease(object *metav1.PartialObjectMetadata) bool {
	if object.Kind == "CustomResourceDefinition" {
		return isNeeded(object.Name)
	}
	group := object.GroupVersionKind().Group
	return group == "kyverno.io" || group == "policies.kyverno.io"
}

// annotate keeps the lines above the object, in which Helm names its template.
func annotate(document string) (string, error) {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document+"\n"), object); err != nil { // the separator took the last line break
		return "", err
	}
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[keepAnnotation] = keep
	object.SetAnnotations(annotations)
	text, err := yaml.Marshal(object.Object)
	if err != nil {
		return "", err
	}
	var heading strings.Builder
	for line := range strings.Lines(document) {
		if line != "---\n" && !strings.HasPrefix(line, "#") {
			break
		}
		heading.WriteString(line)
	}
	return heading.String() + strings.TrimSuffix(string(text), "\n"), nil
}
