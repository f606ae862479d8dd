# As ../flux/fields.yaml. The fields of `sources` are those of `source`.

Application:
  modelled: >-
    destination ignoreDifferences project syncPolicy.automated syncPolicy.syncOptions
    source.chart source.path source.plugin source.ref source.repoURL source.targetRevision source.directory
    source.helm.fileParameters source.helm.ignoreMissingValueFiles source.helm.namespace source.helm.parameters
    source.helm.releaseName source.helm.skipCrds source.helm.skipSchemaValidation source.helm.valueFiles
    source.helm.values source.helm.valuesObject
    source.kustomize.commonAnnotations source.kustomize.commonAnnotationsEnvsubst source.kustomize.commonLabels
    source.kustomize.components source.kustomize.ignoreMissingComponents source.kustomize.images
    source.kustomize.labelIncludeTemplates source.kustomize.labelWithoutSelector source.kustomize.namePrefix
    source.kustomize.nameSuffix source.kustomize.namespace source.kustomize.patches source.kustomize.replicas
  harmless: >-
    info revisionHistoryLimit syncPolicy.retry source.name source.helm.passCredentials source.helm.skipTests
    source.helm.version source.kustomize.forceCommonAnnotations source.kustomize.forceCommonLabels
  unmodelled: >-
    sourceHydrator syncPolicy.managedNamespaceMetadata source.tagPrefix source.helm.apiVersions
    source.helm.kubeVersion source.kustomize.apiVersions source.kustomize.kubeVersion source.kustomize.version
ApplicationSet:
  modelled: generators goTemplate goTemplateOptions syncPolicy template templatePatch
  harmless: applyNestedSelectors preservedFields strategy
  unmodelled: ignoreApplicationDifferences
