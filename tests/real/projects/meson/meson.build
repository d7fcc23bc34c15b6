project('mixed', 'cpp', 'cuda')
executable('program', 'part.cu', 'main.cpp', dependencies: [dependency('cuda'), dependency('zlib')])
