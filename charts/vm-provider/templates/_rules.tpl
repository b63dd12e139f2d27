{{- define "provider.kubeconfigRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get] }
{{- end }}

{{- define "provider.vmRules" }}
- { apiGroups: [kubevirt.io], resources: [virtualmachines], verbs: [get, list, watch, create, delete] }
- { apiGroups: [kubevirt.io], resources: [virtualmachineinstances], verbs: [get, list, watch, delete] }
- { apiGroups: [cdi.kubevirt.io], resources: [datavolumes], verbs: [list, watch, delete] }
- { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, delete] }
- { apiGroups: [""], resources: [secrets], verbs: [get, create, delete] }
- { apiGroups: [""], resources: [events], verbs: [list] }
{{- end }}

{{- define "provider.preflightRules" }}
- { apiGroups: [""], resources: [nodes, pods, persistentvolumeclaims], verbs: [list, watch] }
- { apiGroups: [apps], resources: [deployments], resourceNames: [csi-provisioner], verbs: [list, watch] }
- { apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers, csinodes], verbs: [list, watch] }
- { apiGroups: [kubevirt.io], resources: [kubevirts], verbs: [list, watch] }
- apiGroups: [instancetype.kubevirt.io]
  resources: [virtualmachineinstancetypes, virtualmachineclusterinstancetypes]
  verbs: [list, watch]
- { apiGroups: [cdi.kubevirt.io], resources: [datasources, storageprofiles], verbs: [list, watch] }
- { apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list, watch] }
- { apiGroups: [harvesterhci.io], resources: [virtualmachineimages], verbs: [list, watch] }
# Other Settings hold keys and passwords.
- apiGroups: [harvesterhci.io]
  resources: [settings]
  resourceNames: [overcommit-config, additional-guest-memory-overhead-ratio]
  verbs: [list, watch]
- { apiGroups: [devices.harvesterhci.io], resources: [pcidevices, pcideviceclaims, vgpudevices], verbs: [list, watch] }
- { apiGroups: [longhorn.io], resources: [nodes, settings, backingimages], verbs: [list, watch] }
{{- end }}
