package records

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// keySecret is the Secret that holds the HashKey, under keyField.
	keySecret = "sluice-inventory-key"
	keyField  = "key"
)

// HashKey keys the hashes in inventories, so that whoever may read an Inventory
// cannot use it to test guesses at a Secret's values.
type HashKey []byte

// NewHashKey returns a random key.
func NewHashKey() HashKey { return HashKey(rand.Text()) }

// Hash returns 32 hexadecimal digits that identify a list of texts.
func (k HashKey) Hash(texts ...string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// LoadHashKey returns the stored key. If there is none, it stores a new one.
func (c *Client) LoadHashKey(ctx context.Context) (HashKey, error) {
	secret, err := c.Secrets.Get(ctx, keySecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: keySecret}, Data: map[string][]byte{keyField: NewHashKey()}}
		secret, err = c.Secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("loading the Secret %s: %w", keySecret, err)
	}
	if len(secret.Data[keyField]) == 0 {
		return nil, fmt.Errorf("the Secret %s lacks data.%s; delete it to have a new one made", keySecret, keyField)
	}
	return secret.Data[keyField], nil
}
