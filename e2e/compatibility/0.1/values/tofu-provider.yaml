image: { registry: registry.example }
pluginMirror: https://mirror.example/
environmentIdleDelay: 1h
runs: { max: 4, env: { REGION: west }, projectedToken: { audience: cloud }, cacheClaim: plugins }
