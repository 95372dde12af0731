package manifest

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

const (
	// maxCopyBytes bounds the signed copy, once decompressed. It is the most that
	// the API server accepts in a request.
	maxCopyBytes = 3 << 20
	// maxProofBytes bounds a certificate or a log's receipt. Each has a few kilobytes.
	maxProofBytes = 64 << 10
	// maxSignatures bounds those of one object, each of which is tried for every attestor.
	maxSignatures = 16
)

// signedBlob is what an object's annotations hold. Nothing in it has been verified.
type signedBlob struct {
	// blob is YAML, or a .tar.gz of YAML files.
	blob       []byte
	signatures []model.BlobSignature
}

func readSigned(annotations value.Value, domain string) (signedBlob, error) {
	unpack := func(name string, limit int64) ([]byte, error) {
		compressed, err := base64.StdEncoding.DecodeString(annotations.At(domain + "/" + name).Str())
		var content []byte
		if err == nil && len(compressed) > 0 {
			content, err = gunzip(compressed, limit)
		}
		if err != nil {
			return nil, fmt.Errorf("annotation %s/%s: %w", domain, name, err)
		}
		return content, nil
	}
	blob, err := unpack("message", maxCopyBytes)
	if err != nil {
		return signedBlob{}, err
	}
	if len(blob) == 0 {
		return signedBlob{}, errors.New("YAML manifest not found for this resource: message not found")
	}
	signed := signedBlob{blob: blob}
	for suffix := ""; ; suffix = fmt.Sprintf("_%d", len(signed.signatures)) {
		encoded := annotations.At(domain + "/signature" + suffix).Str()
		if encoded == "" {
			return signed, nil
		}
		if len(signed.signatures) == maxSignatures {
			return signedBlob{}, fmt.Errorf("there are more signatures than the limit of %d", maxSignatures)
		}
		var signature model.BlobSignature
		if signature.Signature, err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return signedBlob{}, fmt.Errorf("annotation %s/signature%s: %w", domain, suffix, err)
		}
		if signature.Certificate, err = unpack("certificate"+suffix, maxProofBytes); err != nil {
			return signedBlob{}, err
		}
		if signature.Receipt, err = unpack("bundle"+suffix, maxProofBytes); err != nil {
			return signedBlob{}, err
		}
		signed.signatures = append(signed.signatures, signature)
	}
}

func gunzip(compressed []byte, limit int64) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(reader, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("larger than the limit of %d KiB when decompressed", limit>>10)
	}
	return content, err
}

// checkSigner returns nil if any one of the signatures is the attestor's.
func (b signedBlob) checkSigner(s *eval.State, attestor *verify.Attestor) error {
	if s.Images == nil {
		return verify.ErrNoRegistries
	}
	var outage, failure error
	for _, signature := range b.signatures {
		signer, err := s.Images.VerifyBlob(s.Context(), attestor.Trust, b.blob, signature)
		if err == nil {
			err = attestor.CheckSigner(signer)
		}
		switch {
		case err == nil:
			return nil
		case verify.Undecided(err):
			outage = cmp.Or(outage, err)
		default:
			failure = cmp.Or(failure, err)
		}
	}
	return fmt.Errorf("failed to verify signature: %w", cmp.Or(outage, failure, errors.New("no signatures found")))
}

// copiesOf returns the documents in a blob that have the object's group, kind and name.
func copiesOf(object value.Value, blob []byte) ([]value.Value, error) {
	files, err := filesOf(blob)
	if err != nil {
		return nil, err
	}
	var copies []value.Value
	for _, file := range files {
		documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(file)))
		for {
			document, err := nextDocument(documents)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return nil, err
			}
			if isCopy(document, object) {
				copies = append(copies, document)
			}
		}
	}
	return copies, nil
}

func nextDocument(documents *utilyaml.YAMLReader) (value.Value, error) {
	text, err := documents.Read()
	if err != nil {
		return value.Value{}, err
	}
	if text, err = yaml.YAMLToJSON(text); err != nil {
		return value.Value{}, err
	}
	return value.Parse(string(text))
}

// filesOf returns the manifests in a .tar.gz, or the blob itself if it is not one.
func filesOf(blob []byte) ([][]byte, error) {
	if !bytes.HasPrefix(blob, []byte("\x1f\x8b")) {
		return [][]byte{blob}, nil
	}
	content, err := gunzip(blob, maxCopyBytes)
	if err != nil {
		return nil, err
	}
	var files [][]byte
	var total int64
	archive := tar.NewReader(bytes.NewReader(content))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if extension := path.Ext(header.Name); extension != ".yaml" && extension != ".yml" && extension != ".json" && extension != "" {
			continue
		}
		// A sparse file can be far larger than its archive.
		if header.Size > maxCopyBytes-total {
			return nil, fmt.Errorf("its files are larger than the limit of %d KiB", maxCopyBytes>>10)
		}
		total += header.Size
		file, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
}

func isCopy(document, object value.Value) bool {
	key := "name"
	if document.At("metadata", "name").IsNull() {
		key = "generateName"
	}
	name := document.At("metadata", key).Str()
	return name != "" && name == object.At("metadata", key).Str() && kindOf(document).GroupKind() == kindOf(object).GroupKind()
}

func kindOf(object value.Value) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.At("apiVersion").Str(), object.At("kind").Str())
}

func isKind(object value.Value, apiVersion, kind string) bool {
	return object.At("apiVersion").Str() == apiVersion && object.At("kind").Str() == kind
}
