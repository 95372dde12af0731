# Fails a Terraform plan that would delete a database. For the command line only.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: keep-databases
spec:
  evaluation:
    mode: JSON
  variables:
    - name: deleted
      expression: >-
        object.resource_changes
          .filter(c, c.type == 'aws_db_instance' && 'delete' in c.change.actions)
          .map(c, string(c.address))
  validations:
    - expression: size(variables.deleted) == 0
      messageExpression: "'The plan deletes ' + variables.deleted.join(', ') + '.'"
