name: Set up CUDA with cudaup
description: Installs the CUDA toolkit that the repository pins, without sudo, and caches it.
inputs:
  version:
    description: A version such as 12.4. Without it, the nearest .cuda-version decides.
  profile:
    description: minimal, build, libraries or full.
  components:
    description: Components on top of the profile, separated by commas or spaces.
  cudaup:
    description: The cudaup executable to use. Without it, the action builds its own checkout with cargo.
  working-directory:
    description: Where to look for the pin.
    default: .
  cache:
    description: Whether to cache the installed tree, and the cudaup that the action builds.
    default: "true"
outputs:
  version:
    description: The release that was installed, such as 12.4.1.
    value: ${{ steps.install.outputs.version }}
  path:
    description: The toolkit's root folder.
    value: ${{ steps.install.outputs.path }}
runs:
  using: composite
  steps:
    - id: identify
      if: inputs.cache == 'true' && inputs.cudaup == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/installers/ci-action.sh" identify
    - if: inputs.cache == 'true' && inputs.cudaup == ''
      uses: actions/cache@v6
      with:
        key: ${{ steps.identify.outputs.cache-key }}
        path: ${{ runner.temp }}/cudaup-bin
    - id: prepare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/installers/ci-action.sh" prepare
      env:
        INPUT_CUDAUP: ${{ inputs.cudaup }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_COMPONENTS: ${{ inputs.components }}
    - if: inputs.cache == 'true'
      uses: actions/cache@v6
      with:
        key: ${{ steps.prepare.outputs.cache-key }}
        path: |
          ${{ steps.prepare.outputs.store }}/toolkits
          ${{ steps.prepare.outputs.store }}/libraries
          ${{ steps.prepare.outputs.store }}/compilers
    - id: install
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/installers/ci-action.sh" install
      env:
        INPUT_CUDAUP: ${{ steps.prepare.outputs.cudaup }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_COMPONENTS: ${{ inputs.components }}
