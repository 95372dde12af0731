package records

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// annotationParts is set on a record's Secret if its data does not fit in one
// Secret. It lists the further Secrets, in order and separated by commas. The
// value of a key is its pieces in all of them, joined.
const annotationParts = sluicev1.GroupName + "/parts"

// GetSecret returns the Secret that has a record's name, with the data of its parts joined.
func (c *Client) GetSecret(ctx context.Context, name string) (*corev1.Secret, error) {
	secret, err := c.Secrets.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	for _, partName := range partNames(secret) {
		part, err := c.Secrets.Get(ctx, partName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, piece := range part.Data {
			secret.Data[key] = append(secret.Data[key], piece...)
		}
	}
	return secret, nil
}

// PutSecret stores data of any size in the Secret that has a record's name, and
// in as many parts as it needs. The record owns them all.
func (c *Client) PutSecret(ctx context.Context, kind string, owner metav1.Object, data map[string][]byte) error {
	secret := ownedSecret(owner.GetName(), kind, owner)
	if err := c.fill(ctx, secret, kind, owner, data); err != nil {
		return err
	}
	_, err := c.Secrets.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = c.Secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}

// ReplaceSecret replaces a Secret that GetSecret returned, and no newer one.
// Stored is nil if there was none. Empty data removes the Secret.
func (c *Client) ReplaceSecret(ctx context.Context, kind string, owner metav1.Object, stored *corev1.Secret, data map[string][]byte) error {
	switch {
	case stored == nil && len(data) == 0:
		return nil
	case stored == nil:
		return c.PutSecret(ctx, kind, owner, data)
	case len(data) == 0:
		return c.removeSecret(ctx, stored)
	case maps.EqualFunc(data, stored.Data, bytes.Equal):
		return nil
	}
	secret := &corev1.Secret{ObjectMeta: *stored.ObjectMeta.DeepCopy()}
	secret.Labels = owner.GetLabels()
	if err := c.fill(ctx, secret, kind, owner, data); err != nil {
		return err
	}
	if _, err := c.Secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		return err
	}
	return c.deleteParts(ctx, stored)
}

// DeleteSecret removes a record's Secret and its parts, if it has any.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	secret, err := c.Secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return c.removeSecret(ctx, secret)
}

func (c *Client) removeSecret(ctx context.Context, secret *corev1.Secret) error {
	unchanged := &metav1.Preconditions{UID: &secret.UID, ResourceVersion: &secret.ResourceVersion}
	if err := c.Secrets.Delete(ctx, secret.Name, metav1.DeleteOptions{Preconditions: unchanged}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return c.deleteParts(ctx, secret)
}

func (c *Client) deleteParts(ctx context.Context, secret *corev1.Secret) error {
	for _, name := range partNames(secret) {
		if err := c.Secrets.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// fill gives secret as much of data as it can hold, and creates parts for the
// rest. Parts are written first and never change, so a stored Secret always names
// whole data. The garbage collector removes those of a write that was cut short.
func (c *Client) fill(ctx context.Context, secret *corev1.Secret, kind string, owner metav1.Object, data map[string][]byte) error {
	pieces := splitData(data, corev1.MaxSecretSize)
	secret.Data = pieces[0]
	delete(secret.Annotations, annotationParts)
	var names []string
	for i, piece := range pieces[1:] {
		// A retry gives a part the same name, and a later version of the Secret never does.
		identity := []string{string(owner.GetUID()), secret.ResourceVersion, strconv.Itoa(i)}
		for _, key := range slices.Sorted(maps.Keys(piece)) {
			identity = append(identity, key, string(piece[key]))
		}
		part := ownedSecret(secret.Name+"-"+Hash(identity...)[:16], kind, owner)
		part.Data = piece
		if _, err := c.Secrets.Create(ctx, part, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating part %d of the Secret: %w", i+1, err)
		}
		names = append(names, part.Name)
	}
	if len(names) > 0 {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationParts, strings.Join(names, ","))
	}
	return nil
}

// splitData divides data among maps whose values take at most limit bytes. It
// returns at least one map.
func splitData(data map[string][]byte, limit int) []map[string][]byte {
	pieces, room := []map[string][]byte{{}}, limit
	for _, key := range slices.Sorted(maps.Keys(data)) {
		rest := data[key]
		for len(rest) > room {
			pieces[len(pieces)-1][key] = rest[:room]
			rest = rest[room:]
			pieces, room = append(pieces, map[string][]byte{}), limit
		}
		pieces[len(pieces)-1][key] = rest
		room -= len(rest)
	}
	return pieces
}

func partNames(secret *corev1.Secret) []string {
	if names := secret.Annotations[annotationParts]; names != "" {
		return strings.Split(names, ",")
	}
	return nil
}

func ownedSecret(name, kind string, owner metav1.Object) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Name:   name,
		Labels: owner.GetLabels(),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: sluicev1.SchemeGroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID(),
		}},
	}}
}
