# For the guest cluster. It is pending until the GPU node exists, adds two vectors, and prints "Test PASSED".
apiVersion: v1
kind: Pod
metadata: { name: cuda, namespace: default }
spec:
  restartPolicy: OnFailure
  tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
  containers:
    - name: cuda
      image: nvidia/samples:vectoradd-cuda11.2.1
      resources:
        limits: { nvidia.com/gpu: 1 }
