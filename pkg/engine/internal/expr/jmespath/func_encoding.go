package jmespath

import (
	"crypto/md5"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"hash"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var encodingFunctions = []definition{
	{signature: "base64_decode(string) string", note: "Decodes standard, padded base64.", call: base64Decode},
	{signature: "base64_encode(string) string", note: "Encodes as standard, padded base64.", call: transform(base64Encode)},
	{signature: "md5(string) string", note: "The MD5 digest in hexadecimal.", call: digest(md5.New)},
	{signature: "parse_json(string) any", note: "Decodes JSON.", call: parseJSON},
	{signature: "parse_yaml(string) any", note: "Decodes the first document of YAML 1.1.", call: parseYAML},
	{signature: "sha1(string) string", note: "The SHA-1 digest in hexadecimal.", call: digest(sha1.New)},
	{signature: "sha256(string) string", note: "The SHA-256 digest in hexadecimal.", call: digest(sha256.New)},
	{signature: "x509_decode(pem string) object", note: "The fields of an RSA certificate or certificate request, named as in Go's crypto/x509.", call: x509Decode},
}

func base64Encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func base64Decode(s *scope.Scope, a args) (value.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(a[0].Str())
	if err != nil {
		return null, err
	}
	return chargedString(s, string(decoded))
}

func digest(newHash func() hash.Hash) body {
	return transform(func(text string) string { return Digest(newHash(), text) })
}

// Digest returns the hash of text in lower-case hexadecimal.
func Digest(h hash.Hash, text string) string {
	h.Write([]byte(text))
	return hex.EncodeToString(h.Sum(nil))
}

func parseJSON(s *scope.Scope, a args) (value.Value, error) {
	if err := s.Spend(len(a[0].Str())); err != nil {
		return null, err
	}
	return value.Parse(a[0].Str())
}

func parseYAML(s *scope.Scope, a args) (value.Value, error) { return ParseYAML(s, a[0].Str()) }

// ParseYAML decodes the first document of text, within the budget of s.
func ParseYAML(s *scope.Scope, text string) (value.Value, error) {
	if err := s.Spend(len(text)); err != nil {
		return null, err
	}
	// An alias is cheap until it is written out as JSON, so charge before that.
	if strings.Contains(text, "&") && strings.Contains(text, "*") {
		var document any
		if err := yamlv2.Unmarshal([]byte(text), &document); err != nil {
			return null, err
		}
		if err := s.Spend(textBytes(document)); err != nil {
			return null, err
		}
	}
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return null, err
	}
	return value.Parse(string(converted))
}

// textBytes adds up the strings of a decoded YAML document.
func textBytes(document any) (size int) {
	switch document := document.(type) {
	case string:
		return len(document)
	case []any:
		for _, item := range document {
			size += textBytes(item)
		}
	case map[any]any:
		for key, member := range document {
			size += textBytes(key) + textBytes(member)
		}
	}
	return size
}

func x509Decode(s *scope.Scope, a args) (value.Value, error) {
	v, err := DecodeX509(a[0].Str())
	if err != nil {
		return null, err
	}
	return v, s.Spend(v.Size(s.Remaining()))
}

// DecodeX509 returns the JSON form of the x509.Certificate or
// x509.CertificateRequest in the first PEM block of text. Its key must be RSA.
func DecodeX509(text string) (value.Value, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return null, errors.New("the text holds no PEM block")
	}
	if strings.HasSuffix(block.Type, "CERTIFICATE REQUEST") {
		request, err := x509.ParseCertificateRequest(block.Bytes)
		if err != nil {
			return null, err
		}
		return withTextKey(request, &request.PublicKey)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return null, err
	}
	return withTextKey(certificate, &certificate.PublicKey)
}

// withTextKey converts holder after rewriting its key, whose modulus is too
// large for a JSON number.
func withTextKey(holder any, key *any) (value.Value, error) {
	rsaKey, ok := (*key).(*rsa.PublicKey)
	if !ok {
		return null, errors.New("the public key is not an RSA key")
	}
	*key = map[string]any{"N": rsaKey.N.String(), "E": rsaKey.E}
	return value.From(holder)
}
