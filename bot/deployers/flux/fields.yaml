# The fields of `spec` that daytwo follows, or that cannot alter what is applied or deleted: they say when
# to act, how to log in, or what to do after a failure. A field stands for all that is below it.
# `unmodelled` are the rest of today's schemas. A change to those, or to a newer field, is not checked.

HelmRelease:
  modelled: >-
    chart.spec.chart chart.spec.version chart.spec.sourceRef chart.spec.valuesFiles chart.spec.reconcileStrategy
    chart.spec.ignoreMissingValuesFiles chartRef commonMetadata dependsOn kubeConfig postRenderers releaseName
    storageNamespace suspend targetNamespace values valuesFrom
    install.crds install.skipCRDs install.createNamespace install.disableSchemaValidation
    install.disableTakeOwnership install.serverSideApply upgrade.crds upgrade.chartNameChangeStrategy
    upgrade.disableSchemaValidation upgrade.disableTakeOwnership upgrade.serverSideApply upgrade.force
  harmless: >-
    chart.metadata chart.spec.interval driftDetection healthCheckExprs interval maxHistory persistentClient
    rollback serviceAccountName test timeout uninstall waitStrategy
    install.disableOpenAPIValidation install.disableWait install.disableWaitForJobs install.remediation
    install.replace install.strategy install.timeout upgrade.cleanupOnFail upgrade.disableOpenAPIValidation
    upgrade.disableWait upgrade.disableWaitForJobs upgrade.remediation upgrade.strategy upgrade.timeout
  unmodelled: chart.spec.verify install.disableHooks upgrade.disableHooks upgrade.preserveValues postRenderStrategy
Kustomization:
  modelled: >-
    buildMetadata commonMetadata components decryption deletionPolicy dependsOn force healthChecks
    ignoreMissingComponents images kubeConfig namePrefix nameSuffix patches path postBuild prune sourceRef suspend
    targetNamespace wait
  harmless: healthCheckExprs interval retryInterval serviceAccountName timeout
  unmodelled: ignore
GitRepository:
  modelled: ignore ref sparseCheckout url
  harmless: &access >-
    accessFrom certSecretRef insecure interval passCredentials provider proxySecretRef secretRef
    serviceAccountName sts suspend timeout
  unmodelled: include recurseSubmodules verify
OCIRepository:
  modelled: layerSelector ref url
  harmless: *access
  unmodelled: ignore verify
HelmRepository:
  modelled: type url
  harmless: *access
HelmChart:
  modelled: chart ignoreMissingValuesFiles reconcileStrategy sourceRef valuesFiles version
  harmless: *access
  unmodelled: verify
Bucket:
  modelled: ignore
  harmless: *access
  unmodelled: bucketName endpoint prefix region
