package engine

// classicTraits are those of the rules of a ClusterPolicy or Policy.
func classicTraits(t RuleType) Traits {
	return Traits{Named: true, KeepsPass: t == Mutate || t == MutateExisting}
}

// celTraits are those of the rules of a policy of policies.kyverno.io.
func celTraits(t RuleType) Traits {
	return Traits{
		SelectsResources:          true,
		ConditionsAreLogic:        true,
		ComputesFromLookups:       true,
		ReportsEvaluation:         true,
		ScannedMutation:           t == Mutate,
		ReportsOnTargets:          t == MutateExisting,
		FiltersTargets:            t == MutateExisting,
		UpdatesOnlyOwn:            t == Generate,
		BackfillsWithoutRequester: t == Generate,
	}
}
