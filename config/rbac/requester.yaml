# A request such as nodeperch.dev/promote=DIGEST names its sender in nodeperch.dev/promote.by="DIGEST USER". This policy lets
# people give only their own name there. A request without a name passes. The controller tries a false name in a dry run
# before it records a name as verified, and looks for this policy's name in the refusal.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: perch-requester
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nodeperch.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [rollouts]
      # For `perch skip`. A write to a node's status can change its annotations too.
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: names-a-requester
      expression: >-
        has(object.metadata.annotations) &&
        object.metadata.annotations.exists(key, key.startsWith('nodeperch.dev/') && key.endsWith('.by'))
  variables:
    - name: after
      expression: dyn(object.metadata.annotations)
    - name: before
      expression: "oldObject == null ? dyn({}) : dyn(oldObject.metadata).?annotations.orValue({})"
    # The values of the requests, after and before. That of a skip says whether the node has the label.
    - name: values
      expression: >-
        request.resource.resource != 'nodes' ? [dyn(variables.after), dyn(variables.before)] : [object, oldObject].map(o,
          dyn({'nodeperch.dev/skip': string(o != null && 'nodeperch.dev/skip' in dyn(o.metadata).?labels.orValue({}))}))
    # The requests that carry another name than the sender's.
    - name: foreign
      expression: >-
        variables.after.filter(key, key.startsWith('nodeperch.dev/') && key.endsWith('.by') &&
          !(variables.after[key].contains(' ') && variables.after[key].split(' ', 2)[1] == request.userInfo.username)
        ).map(key, key.substring(0, key.size() - 3))
  validations:
    - expression: >-
        variables.foreign.all(name, [name + '.by', name + '.reason'].all(key, variables.after[?key] == variables.before[?key]))
      reason: Forbidden
      messageExpression: >-
        'an annotation nodeperch.dev/REQUEST.by must hold the value of the request, a space, and your own name, ' +
        request.userInfo.username + '; correct it or remove it'
    # The controller removes a name once its request is gone. Until then, nobody else may make that same request under it.
    - expression: >-
        variables.foreign.all(name, variables.values[0][?name] == variables.values[1][?name] ||
          !variables.after[name + '.by'].startsWith(variables.values[0][?name].orValue('') + ' '))
      reason: Forbidden
      message: the annotation nodeperch.dev/REQUEST.by still names someone who made this request earlier; remove it in the same command
    # The value of a suspension is a generation, so nobody else may make the change of the spec that a name is waiting for.
    - expression: >-
        request.resource.resource == 'nodes' || oldObject == null || !('nodeperch.dev/suspend' in variables.foreign) ||
        dyn(object.metadata).generation == dyn(oldObject.metadata).generation ||
        !variables.after['nodeperch.dev/suspend.by'].startsWith(string(dyn(object.metadata).generation) + ' ')
      reason: Forbidden
      message: the annotation nodeperch.dev/suspend.by would put someone else's name on this change; remove it in the same command
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: perch-requester
spec:
  policyName: perch-requester
  validationActions: [Deny]
