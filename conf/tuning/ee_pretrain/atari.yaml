# @package _global_
model: {hidden: [], channels: [16, 16, 16]}
