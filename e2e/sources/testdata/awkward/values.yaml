large: 2000000
answer: yes
global: {zone: a}
one: {gone: null}
