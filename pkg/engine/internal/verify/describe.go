package verify

import (
	"cmp"
	"fmt"
	"slices"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// RegistryLookup is the name, among a rule's lookups, of asking a registry.
const RegistryLookup = "imageRegistry"

// CredentialsOf converts the credentials of a policy, which may be nil.
func CredentialsOf(in *kyvernov1.ImageRegistryCredentials) Credentials {
	if in == nil {
		return Credentials{}
	}
	return Credentials{Secrets: in.Secrets, Providers: in.Providers, AllowInsecure: in.AllowInsecureRegistry}
}

// Description is what a registry says of an image. Nothing in it is verified.
type Description struct {
	// asked has only the tag and the digest that were written.
	asked                        image.Reference
	registry, repository, digest string
	index, manifest, config      value.Value
}

// Describe looks an image up. A tag gives the digest that it gives to every rule of the evaluation.
func Describe(s *eval.State, access model.RegistryAccess, ref image.Reference) (*Description, error) {
	session := Open(s)
	if session.images == nil {
		return nil, ErrNoRegistries
	}
	digest, err := session.Digest(access, ref)
	if err != nil {
		return nil, err
	}
	served, err := session.images.Describe(session.ctx, access, ref.Pinned(digest))
	if err != nil {
		return nil, session.classify(err)
	}
	d := &Description{asked: ref, registry: served.Registry, repository: served.Repository, digest: digest}
	if d.manifest, err = ParseDocument(s, served.Manifest); err != nil {
		return nil, fmt.Errorf("the manifest: %w", err)
	}
	if d.config, err = ParseDocument(s, served.Config); err != nil {
		return nil, fmt.Errorf("the configuration: %w", err)
	}
	if len(served.Index) > 0 {
		if d.index, err = ParseDocument(s, served.Index); err != nil {
			return nil, fmt.Errorf("the index: %w", err)
		}
	}
	return d, nil
}

// ParseDocument parses JSON from a registry, and takes it out of the rule's budget. A document
// that is too large is a fault of the image, which failurePolicy does not excuse.
func ParseDocument(s *eval.State, document []byte) (value.Value, error) {
	if left := s.Remaining(); len(document) > left {
		return value.Value{}, fmt.Errorf("it has %d bytes, and the rule may load %d more", len(document), left)
	}
	if err := s.Spend(len(document)); err != nil {
		return value.Value{}, err
	}
	if err := s.ReserveParsed(document); err != nil {
		return value.Value{}, AsUndecided(err)
	}
	return value.Parse(string(document))
}

// ContextEntry returns the value of an imageRegistry entry for the image, which was written as text.
func (d *Description) ContextEntry(text string) value.Value {
	identifier := cmp.Or(d.asked.Tag, d.asked.Digest)
	if d.asked.Tag != "" && d.asked.Digest != "" {
		identifier += "@" + d.asked.Digest
	}
	return value.Object(
		textMember("image", text),
		textMember("resolvedImage", d.registry+"/"+d.repository+"@"+d.digest),
		textMember("registry", d.registry),
		textMember("repository", d.repository),
		textMember("identifier", identifier),
		value.Member{Key: "manifest", Value: d.manifest},
		value.Member{Key: "configData", Value: d.config},
		value.Member{Key: "manifestList", Value: d.index},
	)
}

// Metadata returns what CEL's functions give for the image, which was written as text.
func (d *Description) Metadata(text string) value.Value {
	resolved := image.Reference{Registry: d.registry, Path: d.repository}
	if d.asked.Digest == "" {
		resolved.Tag = d.asked.Tag
	}
	return WithoutEmpty(value.Object(
		textMember("image", text),
		textMember("resolvedImage", resolved.Pinned(d.digest)),
		textMember("registry", d.registry),
		textMember("repository", d.repository),
		textMember("identifier", cmp.Or(d.asked.Digest, d.asked.Tag)),
		textMember("tag", resolved.Tag),
		textMember("digest", d.digest),
		value.Member{Key: "manifest", Value: d.manifest},
		value.Member{Key: "config", Value: d.config},
		value.Member{Key: "imageIndex", Value: d.index},
	))
}

// WithoutEmpty leaves out the members of an object that are null or "".
func WithoutEmpty(object value.Value) value.Value {
	return value.Object(slices.DeleteFunc(slices.Clone(object.Members()), func(m value.Member) bool {
		return m.Value.IsNull() || value.Equal(m.Value, value.String(""))
	})...)
}

func textMember(key, text string) value.Member {
	return value.Member{Key: key, Value: value.String(text)}
}
