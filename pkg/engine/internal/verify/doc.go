// Package verify holds what both policy languages need to verify images. The registry's
// side, [model.Images], says who signed what. This package decides whether that is enough.
//
// When it is compiled, a rule turns what its author wrote into an [Attestor] for each signer,
// with [ParseKeys] and [ParseExtensions], and its credentials into an [Access]. The attestor sets
// of a ClusterPolicy are compiled whole, by [CompileSets].
//
// When it is evaluated, a rule goes through these steps:
//
//	attestor = attestor.WithKey(s) // reads a key from its Secret
//	session := verify.Open(s)
//	session.Each(len(images), func(i int) {
//		digest, err := session.Digest(access, images[i].Reference)
//		...
//		_, err = session.Signed(query, attestor, nil)
//	})
//
// An error for which [Undecided] is true is the rule's error, and failurePolicy decides.
// Any other is a failure of the image. The mutating phase writes the digest with [Pin].
package verify
