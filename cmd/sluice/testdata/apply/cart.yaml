apiVersion: v1
kind: Pod
metadata: {name: cart, namespace: shop, labels: {owner: nobody}}
