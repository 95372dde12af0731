package notary_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"math/big"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/notaryproject/notation-core-go/signature"
	"github.com/notaryproject/notation-core-go/signature/jws"

	"sluice.dev/sluice/test/fakeregistry"
)

const signatureType = "application/vnd.cncf.notary.signature"

// must panics on an error, which in a fixture is a mistake in the test.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// signer is a key with its certificate chain, whose root comes last.
type signer struct {
	key   *ecdsa.PrivateKey
	chain []*x509.Certificate
}

func certificateTemplate(commonName string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: commonName},
		NotBefore:             time.Now().Add(-24 * time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true,
	}
}

func newCA() signer {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := certificateTemplate("root")
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
	der := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	return signer{key, []*x509.Certificate{must(x509.ParseCertificate(der))}}
}

func (s signer) issue(changes ...func(*x509.Certificate)) signer {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := certificateTemplate("builder")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning}
	for _, change := range changes {
		change(template)
	}
	der := must(x509.CreateCertificate(rand.Reader, template, s.chain[0], &key.PublicKey, s.key))
	return signer{key, append([]*x509.Certificate{must(x509.ParseCertificate(der))}, s.chain...)}
}

func (s signer) pem() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.chain[0].Raw}))
}

func (s signer) revocationList(revoked ...signer) []byte {
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now().Add(-time.Hour), NextUpdate: time.Now().Add(time.Hour)}
	for _, r := range revoked {
		entry := x509.RevocationListEntry{SerialNumber: r.chain[0].SerialNumber, RevocationTime: list.ThisUpdate}
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, entry)
	}
	return must(x509.CreateRevocationList(rand.Reader, list, s.chain[0], s.key))
}

func (s signer) envelope(mediaType string, target v1.Descriptor, changes ...func(*signature.SignRequest)) []byte {
	request := &signature.SignRequest{
		Payload: signature.Payload{
			ContentType: "application/vnd.cncf.notary.payload.v1+json",
			Content:     must(json.Marshal(map[string]v1.Descriptor{"targetArtifact": target})),
		},
		Signer:        must(signature.NewLocalSigner(s.chain, s.key)),
		SigningTime:   time.Now().Add(-2 * time.Hour),
		SigningScheme: signature.SigningSchemeX509,
	}
	for _, change := range changes {
		change(request)
	}
	return must(must(signature.NewEnvelope(mediaType)).Sign(request))
}

// repository is the repository "app" of a registry, with one image.
type repository struct {
	*fakeregistry.Registry
	t     *testing.T
	name  name.Repository
	image v1.Descriptor
}

func newRepository(t *testing.T, opts fakeregistry.Options) *repository {
	r := &repository{Registry: fakeregistry.Start(t, opts), t: t}
	r.name = must(name.NewRepository(r.Host + "/app"))
	r.image = r.push()
	return r
}

func (r *repository) push() v1.Descriptor {
	return *must(remote.Head(r.name.Digest(r.Push(r.t, "app:v1")), r.Remote()...))
}

// attach stores a referrer of the subject.
func (r *repository) attach(subject v1.Descriptor, artifactType, layerType string, layers ...[]byte) v1.Descriptor {
	artifact := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.MediaType(artifactType))
	for _, layer := range layers {
		artifact = must(mutate.AppendLayers(artifact, static.NewLayer(layer, types.MediaType(layerType))))
	}
	artifact = mutate.Subject(artifact, subject).(v1.Image)
	descriptor := must(partial.Descriptor(artifact))
	if err := remote.Write(r.name.Digest(descriptor.Digest.String()), artifact, r.Remote()...); err != nil {
		r.t.Fatal(err)
	}
	return *descriptor
}

func (r *repository) sign(by signer, target v1.Descriptor, changes ...func(*signature.SignRequest)) {
	r.attach(target, signatureType, jws.MediaTypeEnvelope, by.envelope(jws.MediaTypeEnvelope, target, changes...))
}

// list replaces the list of the image's referrers, in a registry without the referrers API.
func (r *repository) list(referrers ...v1.Descriptor) {
	index := must(json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: referrers}))
	if err := remote.Put(r.name.Tag("sha256-"+r.image.Digest.Hex), rawIndex(index), r.Remote()...); err != nil {
		r.t.Fatal(err)
	}
}

type rawIndex []byte

func (i rawIndex) RawManifest() ([]byte, error)      { return i, nil }
func (rawIndex) MediaType() (types.MediaType, error) { return types.OCIImageIndex, nil }
