package certs

import (
	"bytes"
	"slices"

	certutil "k8s.io/client-go/util/cert"

	"sluice.dev/sluice/internal/server/registered"
)

// bundlesIn returns the distinct CA bundles of the configurations, in a stable order.
func bundlesIn(configurations []registered.Configuration) []authorities {
	var encoded [][]byte
	for _, configuration := range configurations {
		for _, client := range configuration.Clients {
			encoded = append(encoded, client.CABundle)
		}
	}
	slices.SortFunc(encoded, bytes.Compare)
	var bundles []authorities
	for _, bundle := range slices.CompactFunc(encoded, bytes.Equal) {
		cas, _ := certutil.ParseCertsPEM(bundle) // an unreadable bundle trusts nothing
		bundles = append(bundles, cas)
	}
	return bundles
}
