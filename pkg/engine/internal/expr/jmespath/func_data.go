package jmespath

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var dataFunctions = []definition{
	{signature: "image_normalize(string) string", note: "The image with its registry, and with its digest or else its tag.", call: normalizeImage},
	{signature: "is_external_url(string) boolean", note: "Whether none of the host's addresses is loopback, private, link-local or unspecified. A name is looked up in DNS.", call: isExternalURL},
	{signature: "items(collection object|array, keyName string, valueName string) array", note: "An object with those two fields for each key or index, in order.", call: entries},
	{signature: "label_match(wanted object, labels object) boolean", note: "Whether labels has each key of wanted, with the same value.", call: labelMatch},
	{signature: "lookup(collection object|array, key string|number) any", note: "The value at a computed key or index, or null.", call: lookup},
	{signature: "object_from_lists(keys array, values array) object", note: "Pairs keys with values. A key without a value gets null.", call: objectFromLists},
}

func normalizeImage(s *scope.Scope, a args) (value.Value, error) {
	ref, err := image.Parse(a[0].Str(), s.DefaultRegistry)
	if err != nil {
		return null, err
	}
	return chargedString(s, ref.String())
}

func isExternalURL(s *scope.Scope, a args) (value.Value, error) {
	u, err := url.Parse(a[0].Str())
	if err != nil {
		return null, errors.Unwrap(err) // without the URL, which may hold a password
	}
	addresses, err := resolve(s, u.Hostname())
	if err != nil {
		return null, err
	}
	return value.Bool(!slices.ContainsFunc(addresses, isInternal)), nil
}

// isInternal reports whether an address leads to this host or its own networks.
// Clouds serve credentials on a link-local one, and the unspecified one reaches loopback.
func isInternal(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() || ip.IsUnspecified()
}

func resolve(s *scope.Scope, host string) ([]netip.Addr, error) {
	if host == "" {
		return nil, errors.New("the URL has no host")
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	addresses, err := net.DefaultResolver.LookupNetIP(s.Context(), "ip", host)
	if err != nil && s.Context().Err() != nil {
		return nil, &scope.Abort{Err: err}
	}
	return addresses, err
}

func entries(s *scope.Scope, a args) (value.Value, error) {
	members, items := a[0].Members(), a[0].Items()
	keyName, valueName, count := a[1].Str(), a[2].Str(), len(members)+len(items)
	if err := s.Spend(count * (2*memberBytes + len(keyName) + len(valueName))); err != nil {
		return null, err
	}
	entry := func(key, v value.Value) value.Value {
		return value.Object(value.Member{Key: keyName, Value: key}, value.Member{Key: valueName, Value: v})
	}
	return buildArray(s, count, func(i int) value.Value {
		if len(items) > 0 {
			return entry(value.Int(int64(i)), items[i])
		}
		return entry(value.String(members[i].Key), members[i].Value)
	})
}

func labelMatch(_ *scope.Scope, a args) (value.Value, error) {
	for _, wanted := range a[0].Members() {
		if v, found := a[1].Get(wanted.Key); !found || !value.Equal(v, wanted.Value) {
			return value.Bool(false), nil
		}
	}
	return value.Bool(true), nil
}

func lookup(_ *scope.Scope, a args) (value.Value, error) {
	if a[0].Kind() == value.KindObject {
		if a[1].Kind() != value.KindString {
			return null, errors.New("the key of an object must be a string")
		}
		return a[0].At(a[1].Str()), nil
	}
	i, whole := a[1].Int()
	if !whole {
		return null, errors.New("the index of an array must be a whole number")
	}
	if items := a[0].Items(); i >= 0 && i < int64(len(items)) {
		return items[i], nil
	}
	return null, nil
}

func objectFromLists(s *scope.Scope, a args) (value.Value, error) {
	keys, values := a[0].Items(), a[1].Items()
	if err := s.Spend(len(keys) * memberBytes); err != nil {
		return null, err
	}
	members := make([]value.Member, len(keys))
	for i, key := range keys {
		if kind := key.Kind(); kind != value.KindString && kind != value.KindNumber && kind != value.KindBool {
			return null, fmt.Errorf("invalid type for key %d: %s, expected: string|number|boolean", i, kind)
		}
		members[i].Key = key.Text()
		if i < len(values) {
			members[i].Value = values[i]
		}
	}
	return value.Object(members...), nil
}
