package e2e

import (
	"cmp"
	"fmt"

	"sluice.dev/sluice/test/signing"
)

const (
	scanType     = "https://example.test/scan/v1"
	trustedOIDC  = "https://issuer.test"
	trustedBuild = "^https://ci[.]test/acme/"
	// repositoryOID is the extension in which Fulcio names a workflow's repository.
	repositoryOID = "1.3.6.1.4.1.57264.1.5"
)

// imageRule is what a test asks of every image of the Pods in its namespace, in either language.
type imageRule struct {
	// key is PEM, or names a Secret. Without it, the signer is keyless.
	key string
	// sigstore and logURL are where a keyless signer's certificate and receipt come from.
	sigstore *signing.Sigstore
	logURL   string
	// clean asks for a signed scan without critical findings, in place of a signature.
	clean bool
	// exempt is a glob for images that need no signature.
	exempt                  string
	pullSecret              string
	audit, failOpen, tenant bool
}

// imageLanguages write a rule as a policy named $NS, followed by any exception.
var imageLanguages = map[string]func(imageRule) (policy, exception string){
	"verifyImages":          imageRule.classic,
	"ImageValidatingPolicy": imageRule.cel,
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (r imageRule) classic() (policy, exception string) {
	attestor := fmt.Sprintf(`{keys: {publicKeys: %q, rekor: {ignoreTlog: true}, ctlog: {ignoreSCT: true}}}`, r.key)
	if r.sigstore != nil {
		attestor = fmt.Sprintf(`{annotations: {env: prod}, keyless: {issuer: %q, subjectRegExp: %q, additionalExtensions: {%q: acme/shop}, rekor: {url: %q}}}`,
			trustedOIDC, trustedBuild, repositoryOID, r.logURL)
	}
	demand := "attestors: [{entries: [" + attestor + "]}]"
	if r.clean {
		demand = fmt.Sprintf(`attestations: [{type: %q, %s, conditions: [{all: [{key: "{{ critical }}", operator: Equals, value: 0}]}]}]`, scanType, demand)
	}
	return fmt.Sprintf(`
apiVersion: kyverno.io/v1
kind: %s
metadata: {name: $NS, namespace: %q}
spec:
  webhookConfiguration: {failurePolicy: %s}
  rules:
    - name: signed
      match: {any: [{resources: {kinds: [Pod] %s}}]}
      verifyImages:
        - imageReferences: ["127.0.0.1:*"]
          skipImageReferences: [%q]
          failureAction: %s
          mutateDigest: %t
          imageRegistryCredentials: {secrets: [%s]}
          %s
`, either(r.tenant, "Policy", "ClusterPolicy"), either(r.tenant, "$NS", ""), either(r.failOpen, "Ignore", "Fail"),
		either(r.tenant, "", ", namespaces: [$NS]"), cmp.Or(r.exempt, "none"), either(r.audit, "Audit", "Enforce"), !r.audit, r.pullSecret, demand), ""
}

func (r imageRule) cel() (policy, exception string) {
	attestor := fmt.Sprintf(`{key: {data: %q}, ctlog: {insecureIgnoreTlog: true, insecureIgnoreSCT: true}}`, r.key)
	if r.sigstore != nil {
		attestor = fmt.Sprintf(`{annotations: {env: prod}, keyless: {identities: [{issuer: %q, subjectRegExp: %q}], additionalExtensions: {%q: acme/shop}}}`,
			trustedOIDC, trustedBuild, repositoryOID)
	}
	demand := "verifyImageSignatures(i, [attestors.builder]) > 0"
	if r.clean {
		demand = "verifyAttestationSignatures(i, attestations.scan, [attestors.builder]) > 0 && extractPayload(i, attestations.scan).predicate.critical == 0"
	}
	if r.exempt != "" {
		exception = fmt.Sprintf(`
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: exempt, namespace: $NS}
spec: {policyRefs: [{kind: ImageValidatingPolicy, name: $NS}], images: [%q]}
`, r.exempt)
	}
	// The expression forgets init containers, as many real ones do.
	return fmt.Sprintf(`
apiVersion: policies.kyverno.io/v1
kind: %s
metadata: {name: $NS, namespace: %q}
spec:
  failurePolicy: %s
  validationActions: [%s]
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  matchImageReferences: [{glob: "127.0.0.1:*"}]
  credentials: {secrets: [%s]}
  attestors: [{name: builder, cosign: %s}]
  attestations: [{name: scan, intoto: {type: %q}}]
  validations: [{expression: "(images.containers + images.ephemeralContainers).all(i, %s)", message: not vouched for}]
`, either(r.tenant, "NamespacedImageValidatingPolicy", "ImageValidatingPolicy"), either(r.tenant, "$NS", ""), either(r.failOpen, "Ignore", "Fail"),
		either(r.audit, "Audit", "Deny"), r.pullSecret, attestor, scanType, demand), exception
}
