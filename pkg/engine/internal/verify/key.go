package verify

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/model"
)

const (
	secretScheme = "k8s://"
	// secretKey is where cosign keeps the public key in a Secret.
	secretKey = "cosign.pub"
)

// ErrKeyReference is wrapped by the error for a key that is somewhere Sluice does not look.
var ErrKeyReference = errors.New("give the public key itself, in PEM or in a Secret (cosign public-key --key <reference> prints it)")

var scheme = regexp.MustCompile(`^[a-z][a-z0-9+]{0,15}:(//)?`)

// ParseKeys reads what a policy gives as a key. That is either one or more PEM keys, which are
// returned one by one, or k8s://<namespace>/<name>, which is returned as a Secret for
// [Attestor.KeySecret]. A KMS, a URL, a file and the like are an [ErrKeyReference].
func ParseKeys(text string) (keys []string, secret model.SecretName, err error) {
	text = strings.TrimSpace(text)
	if rest, found := strings.CutPrefix(text, secretScheme); found {
		namespace, name, _ := strings.Cut(rest, "/")
		if namespace == "" || name == "" || strings.Contains(name, "/") {
			return nil, secret, errors.New("a key in a Secret is written as k8s://<namespace>/<name>")
		}
		return nil, model.SecretName{Namespace: namespace, Name: name}, nil
	}
	if strings.Contains(text, "-----BEGIN") {
		keys, err = splitKeys(text)
		return keys, secret, err
	}
	if prefix := scheme.FindString(text); prefix != "" {
		return nil, secret, fmt.Errorf("keys at %s are not supported: %w", prefix, ErrKeyReference)
	}
	return nil, secret, fmt.Errorf("this is no PEM key, and files are not read: %w", ErrKeyReference)
}

// splitKeys returns each key of a text in one spelling. Its errors quote nothing.
func splitKeys(text string) ([]string, error) {
	var keys []string
	// Keys that are joined without a line break, or indented, are still keys.
	lines := strings.Split(strings.ReplaceAll(text, "----------", "-----\n-----"), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	for block, rest := pem.Decode([]byte(strings.Join(lines, "\n"))); block != nil; block, rest = pem.Decode(rest) {
		if !strings.HasSuffix(block.Type, "PUBLIC KEY") {
			return nil, errors.New("a PEM block is not a public key")
		}
		keys = append(keys, string(pem.EncodeToMemory(block)))
	}
	if len(keys) == 0 || len(keys) != strings.Count(text, "-----BEGIN") {
		return nil, errors.New("a key is not valid PEM")
	}
	return keys, nil
}

// WithKey returns the attestor with the key that its Secret holds now, so that a rotated key
// counts at once. It reads through the policy's own view of the cluster, and so must be called
// on the state's goroutine. A failure is kept for [Attestor.Err], since other attestors may do.
func (a *Attestor) WithKey(s *eval.State) *Attestor {
	if a.KeySecret.Name == "" {
		return a
	}
	loaded := *a
	loaded.KeySecret = model.SecretName{}
	key, err := readKey(s, a.KeySecret)
	if err != nil {
		loaded.keyErr = fmt.Errorf("failed to load public key from %s%s/%s: %w", secretScheme, a.KeySecret.Namespace, a.KeySecret.Name, err)
	}
	loaded.Trust.PublicKey = key
	return &loaded
}

// Err says why the attestor has no key to verify with, if that is so.
func (a *Attestor) Err() error {
	if a.KeySecret.Name != "" {
		return errors.New("internal error: the key was not read from its Secret")
	}
	return a.keyErr
}

func readKey(s *eval.State, name model.SecretName) (string, error) {
	secret, err := s.Cluster().Get(s.Context(), eval.Ref{APIVersion: "v1", Kind: "Secret", Namespace: name.Namespace, Name: name.Name})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), errors.Is(err, eval.ErrRefused):
		return "", err
	case err != nil:
		return "", undecided{err}
	}
	encoded, found, _ := unstructured.NestedString(secret.Object, "data", secretKey)
	if !found {
		return "", errors.New("the Secret has no " + secretKey)
	}
	text, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", err
	}
	keys, err := splitKeys(string(text))
	if err != nil {
		return "", err
	}
	if len(keys) > 1 {
		return "", fmt.Errorf("%s must hold one key, not %d", secretKey, len(keys))
	}
	return keys[0], nil
}

// Signer returns a text that is equal for attestors that stand for the same signer, such as
// one key in two spellings, or a key and its certificate. Whoever counts attestors counts these.
func (a *Attestor) Signer() string {
	if block, _ := pem.Decode([]byte(a.Trust.PublicKey)); block != nil {
		return string(block.Bytes)
	}
	if block, _ := pem.Decode([]byte(a.Trust.Certificate)); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return string(certificate.RawSubjectPublicKeyInfo)
		}
	}
	parts := []string{a.Trust.Certificate, a.Trust.CertificateChain, a.Trust.Roots}
	for _, id := range a.Identities {
		parts = append(parts, id.Subject, id.Issuer, source(id.SubjectRegExp), source(id.IssuerRegExp))
	}
	for _, extension := range a.Extensions {
		parts = append(parts, extension.OID, extension.Pattern)
	}
	return strings.Join(parts, "\x00")
}

func source(expression *regexp.Regexp) string {
	if expression == nil {
		return ""
	}
	return expression.String()
}
