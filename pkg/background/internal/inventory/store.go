package inventory

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// partBytes bounds the entries of one Inventory object, so that it stays well
// under 256 KiB. It is part of how a revision is computed.
const partBytes = 128 << 10

// Inventory is all that is recorded for a key, with its parts joined.
type Inventory struct {
	// Spec lists every object. Its Count, Parts and Revision are the store's to set.
	Spec sluicev1.InventorySpec
	// Secrets holds what the rules' SecretKeys refer to.
	Secrets map[string][]byte

	name          string
	stored        *sluicev1.Inventory
	storedSecrets map[string][]byte
	incomplete    bool
}

// Store reads and writes inventories. It caches nothing, so its memory does not
// grow with the cluster.
type Store struct {
	Client *records.Client
}

// Load returns a key's inventory, which is empty if none is stored.
func (s Store) Load(ctx context.Context, key Key) (*Inventory, error) {
	inv := &Inventory{name: key.ObjectName(), Secrets: map[string][]byte{}}
	head, err := s.Client.Inventories.Get(ctx, inv.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return inv, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the inventory: %w", err)
	}
	inv.stored, inv.Spec = head, *head.Spec.DeepCopy()
	for n := 1; n <= int(head.Spec.Parts); n++ {
		part, err := s.Client.Inventories.Get(ctx, partName(inv.name, head.Spec.Revision, n), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			inv.incomplete = true // somebody deleted it, or a removal was cut short
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading the inventory: %w", err)
		}
		inv.Spec.Objects = append(inv.Spec.Objects, part.Spec.Objects...)
	}
	if slices.ContainsFunc(head.Spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Request.SecretKey != "" }) {
		secret, err := s.Client.Secrets.Get(ctx, inv.name, metav1.GetOptions{})
		if err == nil {
			inv.storedSecrets = secret.Data
			maps.Copy(inv.Secrets, secret.Data)
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading the inventory's Secret: %w", err)
		}
	}
	return inv, nil
}

// Save replaces what Load read, in one step as far as Load can tell. It writes
// nothing if nothing differs, and removes an inventory that records nothing.
func (s Store) Save(ctx context.Context, inv *Inventory) (err error) {
	if len(inv.Spec.Rules) == 0 && len(inv.Spec.Objects) == 0 {
		err = s.remove(ctx, inv)
	} else {
		err = s.replace(ctx, inv)
	}
	if err != nil {
		return fmt.Errorf("writing the inventory: %w", err)
	}
	return nil
}

func (s Store) replace(ctx context.Context, inv *Inventory) error {
	head := &sluicev1.Inventory{ObjectMeta: metav1.ObjectMeta{Name: inv.name}}
	if inv.stored != nil {
		head = &sluicev1.Inventory{ObjectMeta: inv.stored.ObjectMeta, Spec: inv.stored.Spec}
	}
	before := head.Spec
	if inv.incomplete {
		before.Revision = "incomplete" // equal to no other, so all parts are written again
	}
	own, parts, revision := split(inv.Spec.Objects)
	head.Labels, head.Spec = records.Labels(inv.Spec.Policy, &inv.Spec.Trigger), inv.Spec
	head.Spec.Objects, head.Spec.Count = own, int32(len(inv.Spec.Objects))
	head.Spec.Parts, head.Spec.Revision = int32(len(parts)), revision
	if len(head.Spec.Rules) == 0 {
		head.Spec.Rules = nil
	}

	// Parts come first and never change, so the head always names a whole list.
	err := s.createParts(ctx, head, parts, before.Revision)
	switch {
	case err != nil:
	case inv.stored == nil:
		head, err = s.Client.Inventories.Create(ctx, head, metav1.CreateOptions{})
	case !reflect.DeepEqual(before, head.Spec):
		head, err = s.Client.Inventories.Update(ctx, head, metav1.UpdateOptions{})
	}
	if err == nil && revision != before.Revision {
		err = s.deleteParts(ctx, inv.name, revision)
	}
	switch {
	case err != nil || maps.EqualFunc(inv.Secrets, inv.storedSecrets, bytes.Equal):
		return err
	case len(inv.Secrets) == 0:
		return s.Client.DeleteSecret(ctx, inv.name)
	}
	return s.Client.PutSecret(ctx, sluicev1.InventoryKind, head, inv.Secrets)
}

func (s Store) remove(ctx context.Context, inv *Inventory) error {
	if inv.stored == nil {
		return nil
	}
	if inv.storedSecrets != nil {
		if err := s.Client.DeleteSecret(ctx, inv.name); err != nil {
			return err
		}
	}
	if inv.stored.Spec.Parts > 0 {
		if err := s.deleteParts(ctx, inv.name, ""); err != nil {
			return err
		}
	}
	err := s.Client.Inventories.Delete(ctx, inv.name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &inv.stored.UID, ResourceVersion: &inv.stored.ResourceVersion},
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (s Store) createParts(ctx context.Context, head *sluicev1.Inventory, parts [][]Entry, storedRevision string) error {
	if head.Spec.Revision == storedRevision {
		return nil
	}
	labels := maps.Clone(head.Labels)
	labels[sluicev1.LabelPartOf], labels[sluicev1.LabelRevision] = head.Name, head.Spec.Revision
	for i, entries := range parts {
		_, err := s.Client.Inventories.Create(ctx, &sluicev1.Inventory{
			ObjectMeta: metav1.ObjectMeta{Name: partName(head.Name, head.Spec.Revision, i+1), Labels: labels},
			Spec:       sluicev1.InventorySpec{Policy: head.Spec.Policy, Trigger: head.Spec.Trigger, Objects: entries},
		}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

// deleteParts removes the parts of every revision but one.
func (s Store) deleteParts(ctx context.Context, name, except string) error {
	return s.Client.Inventories.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{
		LabelSelector: sluicev1.LabelPartOf + "=" + name + "," + sluicev1.LabelRevision + "!=" + except,
	})
}

func partName(name, revision string, n int) string { return fmt.Sprintf("%s-%s-%d", name, revision, n) }

// split divides entries among the head and further parts, and names the parts' content.
func split(entries []Entry) (own []Entry, parts [][]Entry, revision string) {
	var content []string
	start, size := 0, 0
	for i := range entries {
		encoded, _ := json.Marshal(&entries[i]) // strings and booleans always encode
		if size += len(encoded); size > partBytes && i > start {
			parts, start, size = append(parts, entries[start:i]), i, len(encoded)
		}
		if start > 0 {
			content = append(content, string(encoded))
		}
	}
	if start == 0 {
		return entries, nil, ""
	}
	return parts[0], append(parts[1:], entries[start:]), records.Hash(content...)[:16]
}
